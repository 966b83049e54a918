"""Cross-validation, and the search for the settings that score best."""
