"""Tree growth, sampling and the Run."""
