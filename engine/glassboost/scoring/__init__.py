"""Scoring new rows: answers, reasons, and how the rows differ from those of training."""
