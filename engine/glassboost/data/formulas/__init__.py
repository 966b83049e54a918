"""The language of formula columns and row filters."""
