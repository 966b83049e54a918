"""Scoring new rows: predictions, their reasons, and how the rows differ from those of training."""
