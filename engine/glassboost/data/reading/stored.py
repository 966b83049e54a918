"""Parquet and Feather, whose columns come with names and types."""

from typing import Any

import pandas as pd
import pyarrow as pa

from glassboost.data.reading.grid import HEAD_ROWS, Progress, Rows, check_size


class Stored:
    def __init__(self, source: Any, is_parquet: bool) -> None:
        self._source, self._is_parquet = source, is_parquet

    def head(self) -> Rows:
        frame = self.frame(lambda _: None, HEAD_ROWS)
        return [list(map(str, frame.columns)), *frame.astype("str").fillna("").to_numpy().tolist()]

    def frame(self, progress: Progress, most: int | None = None) -> pd.DataFrame:
        if self._is_parquet:
            from pyarrow.parquet import ParquetFile

            file = ParquetFile(self._source)
            schema, rows = file.schema_arrow, file.metadata.num_rows
            check_size(rows=rows, columns=len(schema))
            size = most or max(2**23 // max(len(schema), 1), 1024)
            pieces, count = file.iter_batches(size), rows / size
        else:
            file = pa.ipc.open_file(self._source)
            schema, count = file.schema, file.num_record_batches
            pieces = map(file.get_batch, range(count))
        batches, size = [], 0
        for batch in pieces:
            batches.append(batch)
            check_size(size=(size := size + batch.nbytes), columns=len(schema))
            progress(min(len(batches) / count, 1))
            if most:
                break
        frame = pa.Table.from_batches(batches, schema).slice(0, most).to_pandas()
        unnamed = all(name is None for name in frame.index.names)
        return frame.reset_index(drop=unnamed, allow_duplicates=True)
