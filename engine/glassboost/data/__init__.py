"""Tables: reading files, column kinds, roles, splits, checks and binning."""
