"""Where a table came from and what it held, so that a model can tell its training table from any other."""

import hashlib
import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.learning import is_plainly_an_id
from glassboost.data.read_options import ReadOptions
from glassboost.data.values import category_codes, floats, native

_SOURCE = "glassboost.source"
_SLICE = 2**15  # numbers; they stay in the processor's cache


def remember_source(frame: pd.DataFrame, source: Any, options: ReadOptions) -> None:
    """Leave the file's name, without its folder, and the options that the user gave with the frame."""
    if isinstance(source, str | os.PathLike):
        plain = asdict(ReadOptions())
        given = {name: value for name, value in asdict(options).items() if value != plain[name]}
        frame.attrs[_SOURCE] = json.dumps({"file": Path(source).name, "options": given})


def source_of(frame: pd.DataFrame) -> dict[str, Any]:
    """Its `file` and `options`, if it was read from a file."""
    return json.loads(frame.attrs.get(_SOURCE, "{}"))


def table_hash(frame: pd.DataFrame) -> str:
    """A SHA-256 of the names and values. The file's format and the columns' order and dtypes do not count."""
    whole = hashlib.sha256(str(len(frame)).encode())
    for name, values in sorted(frame.items(), key=lambda column: column[0]):
        values = native(values)
        if is_plainly_an_id(values):  # no model reads it
            continue
        labels: list[str] = []
        if values.dtype.kind in "Ob":
            codes, labels = category_codes(values)
            codes, met = pd.factorize(codes)
            labels = [labels[code] if code >= 0 else "" for code in met.tolist()]
            whole.update(codes.astype(np.min_scalar_type(len(met)).newbyteorder("<")))
        else:
            numbers = floats(values)
            for start in range(0, len(numbers), _SLICE):
                some = np.add(numbers[start : start + _SLICE], 0.0, dtype=np.float64)  # −0 becomes 0
                some[np.isnan(some)] = np.nan  # of which there are many bit patterns
                whole.update(some)
        whole.update(json.dumps([name, labels]).encode())
    return whole.hexdigest()
