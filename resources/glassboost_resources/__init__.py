"""Samples, icons and themes."""
