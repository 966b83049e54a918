"""Reading a table from a file. Libraries decode the formats, and this package decides what they hold.

A file passes through these modules in turn:

1. `sources` opens it as a `DelimitedFile`, a `Workbook` or a `TypedFile`.
2. `header` and `layout` find the column names and the first row of data.
3. `extent`, `footer` and `totals` find the rows that are data.
4. `columns` gives each column to a parser from `glassboost.data.parsing`.

`table.FileTable` runs the first three steps. `reader` then reads the file whole, and `chunks` in pieces.
"""

from glassboost.data.read_options import OPTIONS, SUFFIXES, Pasted, ReadOptions
from glassboost.extras import optional_imports

with optional_imports("Reading a file"):  # for the whole package
    from glassboost.data.reading.reader import Preview, Reading, ReadingWarning, peek, read, read_table

__all__ = [
    "OPTIONS",
    "SUFFIXES",
    "Pasted",
    "Preview",
    "ReadOptions",
    "Reading",
    "ReadingWarning",
    "peek",
    "read",
    "read_table",
]
