"""Glassboost's window and command line, both built on the `glassboost` engine."""
