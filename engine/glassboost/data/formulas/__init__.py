"""The language of formula columns and row filters.

A formula's text is never run as code. It goes through three steps::

    syntax.parse           the text becomes a tree of names, constants and calls
    checking.check         names are found and types are checked, against the signatures in `functions.py`
    Expression.evaluate    the few operations that are left, from `operations.py`, run on whole columns
"""
