"""Which words of a column of free text move a model's predictions most."""

from typing import Any

import numpy as np
import pandas as pd

from glassboost.data.encoded_text import Corpus, EncodedText
from glassboost.errors import DataError, SettingError
from glassboost.explain.encoded import PreparedRows, column_index
from glassboost.explain.scale import Scale
from glassboost.features.text import ContainsWord, WordScore, words_of
from glassboost.model.model import Model

_ROWS_A_WORD = 200  # the most that a word's effect is averaged over
_TRIED = 3  # words whose effect is measured, for each that is asked for


def telling_words(
    model: Model, X: Any, column: str, *, count: int = 20, rounds: int | None = None, output: int = 0
) -> pd.DataFrame:
    """Return the words of a column of free text that move the model's predictions most.

    A word's effect is the raw score of a row that has it, less that row's raw score without the word,
    averaged over up to 200 such rows. The text's length is left as it is.

    Parameters
    ----------
    model : Model
        A trained model.
    X : DataFrame or Subset
        The rows to measure on. They need no target. With one row, the result explains that row's text.
    column : str
        The name of a column of the kind "text".
    count : int, default 20
        The most words to return.
    rounds : int, optional
        Use only the first `rounds` rounds. By default, all are used.
    output : int, default 0
        With three or more classes, the position of the class in ``model.classes``.

    Returns
    -------
    DataFrame
        One row for each word, with its signed `effect` and the number of `rows` of `X` that have it. The
        order is by the size of the effect times the square root of the rows. Words with no effect are left
        out, so the table may be empty. ``attrs["unit"]`` names the unit of the effects.

    Raises
    ------
    DataError
        If the model does not read the column as free text.

    Examples
    --------
    >>> import glassboost as gb
    >>> import pandas as pd
    >>> wishes = ["a refund", "a brochure", "a receipt"] * 100
    >>> notes = [f"the caller with order {n} asked us for {wish}" for n, wish in enumerate(wishes)]
    >>> frame = pd.DataFrame({"note": notes, "left": [wish == "a refund" for wish in wishes]})
    >>> model = gb.train(frame, "left", n_estimators=20)
    >>> words = gb.telling_words(model, frame, "note")
    >>> words["effect"].idxmax(), int(words.loc["refund", "rows"])
    ('refund', 100)
    """
    if count < 1:
        raise SettingError(f"count must be at least 1, not {count!r}.")
    index, scale = column_index(model, column), Scale(model, output)
    if (described := model.schema.columns[index]).kind != "text":
        raise DataError(f"The model reads {described.name!r} as a {described.kind}, not as free text.")
    rows = PreparedRows.of(model, X)
    word_sets, codes = words_of(rows.columns[index])
    word_sets = word_sets.take(codes)
    counts = np.bincount(word_sets.words, minlength=len(word_sets.vocabulary))
    tried = _candidates(model, index, scale, word_sets.positions, counts, _TRIED * count)

    # Each row is predicted once more for each of the words that it stands for, without that word.
    having = [word_sets.owners[word_sets.words == word] for word in tried]
    having = [each[:: -(-len(each) // _ROWS_A_WORD)] for each in having]
    sizes, effects = np.array([len(each) for each in having], np.intp), np.zeros(0)
    if len(tried):
        picked = np.concatenate(having)
        whole, kept = rows.take(picked), word_sets.take(picked)
        corpus = Corpus(kept.where(kept.words != np.repeat(tried, sizes)[kept.owners]))
        without = whole.with_column(
            index, EncodedText.join(whole.columns[index], np.arange(len(picked)), corpus)
        )
        changes = (whole.raw(model, rounds) - without.raw(model, rounds))[output]
        effects = np.add.reduceat(changes, np.cumsum(sizes) - sizes) / sizes

    order = np.argsort(-np.abs(effects) * np.sqrt(counts[tried]), kind="stable")[:count]
    order = order[effects[order] != 0]
    words = pd.Index([word_sets.vocabulary[word] for word in tried[order]], dtype="str", name="word")
    table = pd.DataFrame({"effect": effects[order], "rows": counts[tried[order]]}, words)
    table.attrs["unit"] = scale.raw_unit
    return table


def _candidates(
    model: Model, index: int, scale: Scale, positions: dict[str, int], counts: np.ndarray, most: int
) -> np.ndarray:
    """Return the positions of the words to measure: those with a feature, and `most` of the heaviest."""
    named, promise = set(), np.zeros(len(counts))
    for feature in model.features:
        if feature.column != index:
            continue
        if isinstance(feature, ContainsWord) and feature.word in positions:
            named.add(positions[feature.word])
        elif isinstance(feature, WordScore) and feature.towards in ("", scale.towards):
            promise += np.abs(feature.weights_of(list(positions))) * np.sqrt(counts)
    heaviest = np.argsort(-promise, kind="stable")[:most]
    found = np.array(sorted(named.union(heaviest[promise[heaviest] > 0].tolist())), np.intp)
    return found[counts[found] > 0]
