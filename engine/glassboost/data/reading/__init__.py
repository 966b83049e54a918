"""Reading the files that people really have. Libraries parse and decode; this decides what a table means."""

from glassboost.data.read_options import OPTIONS, SUFFIXES, Pasted, ReadOptions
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
