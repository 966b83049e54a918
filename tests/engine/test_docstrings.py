"""The examples in the public names' docstrings run, and print what they say."""

import doctest

import pytest

import glassboost as gb


@pytest.mark.parametrize("name", gb.__all__)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for examples in doctest.DocTestFinder().find(getattr(gb, name), name, globs={}):
        runner.run(examples)
    assert not runner.failures
