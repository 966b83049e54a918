"""Parquet and Feather, whose columns come with names and types."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd
import pyarrow as pa

from glassboost.data.reading.grid import HEAD_ROWS, Forecast, Progress, Rows, check_size


class Stored:
    def __init__(self, source: Any, is_parquet: bool) -> None:
        self._source, self._is_parquet = source, is_parquet
        pa.array(pd.array([], "period[D]"))  # only now does pyarrow know periods from whole numbers

    def head(self) -> Rows:
        frame = self.frame(lambda _: None, HEAD_ROWS)
        return [list(map(str, frame.columns)), *frame.astype("str").fillna("").to_numpy().tolist()]

    def frame(self, progress: Progress, most: int | None = None) -> pd.DataFrame:
        forecast = Forecast(progress, reads_all=not most)
        schema, pieces = self.batches(forecast.report, rows=most)
        batches, size = [], 0
        for batch in islice(pieces, 1 if most else None):
            batches.append(batch)
            check_size(size=(size := size + batch.nbytes))
            forecast.add(batch.columns)
        frame = pa.Table.from_batches(batches, schema).slice(0, most).to_pandas()
        unnamed = all(name is None for name in frame.index.names)
        return frame.reset_index(drop=unnamed, allow_duplicates=True)

    def batches(
        self, progress: Progress, cells: int = 2**23, rows: int | None = None
    ) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        """Parquet comes in batches of that many cells or rows, Feather in those that it was saved in."""
        if self._is_parquet:
            from pyarrow.parquet import ParquetFile

            # With the usual buffering, a row group is read whole.
            file = ParquetFile(self._source, buffer_size=2**16, pre_buffer=False)
            schema = file.schema_arrow
            check_size(rows=file.metadata.num_rows)
            size = rows or max(cells // max(len(schema), 1), 1024)
            pieces, count = file.iter_batches(size), file.metadata.num_rows / size
        else:
            file = pa.ipc.open_file(self._source)
            schema, count = file.schema, file.num_record_batches
            pieces = map(file.get_batch, range(count))
        check_size(columns=len(schema))

        def reported() -> Iterator[pa.RecordBatch]:
            for number, batch in enumerate(pieces, 1):
                progress(min(number / count, 1))
                yield batch

        return schema, reported()
