"""The features that a split can read, and their bins."""
