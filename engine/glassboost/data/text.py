"""Arrow columns of any type as text, for the reader and the writers alike."""

from __future__ import annotations

from glassboost.extras import pa, pc


def is_period(kind: pa.DataType) -> bool:
    """Return whether this is the Arrow type in which pandas saves periods."""
    return getattr(kind, "extension_name", "") == "pandas.period"


def as_text(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return a column of any type as text. How a value is spelled does not depend on the others."""
    kind, text = values.type, pa.large_string()
    if kind == text:
        return values
    if pa.types.is_dictionary(kind):
        return as_text(values.cast(kind.value_type))
    if is_period(kind):  # stored as a count since 1970
        return pa.chunked_array([pa.array(values.to_pandas().astype("str"), text)])
    if pa.types.is_boolean(kind):
        return pc.ascii_capitalize(values.cast(text))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        return pc.replace_substring_regex(values.cast(text), r"\.0+(\D|$)", r"\1")
    if not pa.types.is_duration(kind):
        try:
            return values.cast(text)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records and bytes
            pass
    return pa.chunked_array([[None if each is None else str(each) for each in values.to_pylist()]], text)


def concatenated(text: pa.Array) -> pa.Buffer:
    """Return the bytes of all the texts, one after another."""
    return pc.binary_join(pa.ListArray.from_arrays([0, len(text)], text), "")[0].as_buffer()
