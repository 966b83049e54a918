"""Telling prose from other text, and splitting it into words."""

import pickle
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import CountVectorizer

import glassboost as gb
from glassboost.data import words as words_module
from glassboost.data.encoded_text import EncodedText
from glassboost.data.identifiers import suggest_ignored
from glassboost.data.learning import learn_column
from glassboost.data.words import WordSets, words_in

ENGLISH = (
    "the a was not very late parcel wants refund broken happy again call we it support slow price good bad"
)
GERMAN = "der Kunde möchte eine Rückerstattung weil die Lieferung zu spät kam und nicht schön war"
RUSSIAN = "клиент хочет вернуть деньги потому что посылка пришла поздно и была сломана очень"
ARABIC = "العميل يريد استرداد المال لأن الطرد وصل متأخرا وكان مكسورا جدا"
CHINESE = "客户 要求 退款 因为 包裹 太晚 而且 已经 坏了 非常 满意 价格"


def phrase(rng, words=ENGLISH, low=5, high=25, space=" "):
    return space.join(rng.choice(words.split(), rng.integers(low, high + 1)))


def name(rng):
    return "".join(rng.choice(["an", "be", "ko", "li", "mar", "son", "ta", "vi", "ström"], 3)).title()


def title(rng):
    parts = ["senior", "junior", "head of", "deputy"], ["sales", "data", "field service", "legal", "product"]
    return " ".join(rng.choice(each) for each in (*parts, ["manager", "analyst", "team lead"]))


PROSE = {
    "reviews": phrase,
    "short notes": lambda rng: phrase(rng, low=1, high=5),
    "capitals": lambda rng: phrase(rng).upper(),
    "mostly blank": lambda rng: phrase(rng) if rng.random() < 0.2 else rng.choice([None, "", " "]),
    "mostly stock": lambda rng: phrase(rng) if rng.random() < 0.2 else rng.choice(["No comment", "ok"]),
    "with order numbers": lambda rng: f"Order {rng.integers(10**6)} {phrase(rng, low=3, high=6)}.",
    "German": lambda rng: phrase(rng, GERMAN),
    "Russian": lambda rng: phrase(rng, RUSSIAN),
    "Arabic": lambda rng: phrase(rng, ARABIC),
    "Chinese": lambda rng: phrase(rng, CHINESE, space=""),
}
NOT_PROSE = {
    "UUIDs": lambda rng: str(uuid.UUID(bytes=rng.bytes(16))),
    "hashes": lambda rng: rng.bytes(20).hex(),
    "codes": lambda rng: f"AB {rng.integers(10**4)} x{rng.integers(99)} CD",
    "emails": lambda rng: f"{name(rng)}.{name(rng)}@example.com".lower(),
    "URLs": lambda rng: f"https://example.com/{phrase(rng, space='-')}?id={rng.integers(999)}",
    "names": lambda rng: " ".join(name(rng) for _ in range(rng.integers(2, 5))),
    "names in lower case": lambda rng: f"{name(rng)} {name(rng)}".lower(),
    "names in capitals": lambda rng: f"{name(rng)}, {name(rng)} {name(rng)}".upper(),
    "names with particles": lambda rng: f"{name(rng)} {rng.choice(['van der ', 'de ', '', ''])}{name(rng)}",
    "addresses": lambda rng: f"{rng.integers(999)} North {name(rng)} Street, Apt 4, {name(rng)}, IL 62704",
    "addresses in lower case": lambda rng: f"{rng.integers(999)} rue de la {name(rng)} paris".lower(),
    "addresses with the number last": lambda rng: f"Calle de la {name(rng)} {rng.integers(99)}, {name(rng)}",
    "job titles": title,
    "answers": lambda rng: rng.choice(["I agree with this very much", "I do not agree with this at all"]),
}


def column_of(make, rows):
    rng = np.random.default_rng(0)
    return pd.Series([make(rng) for _ in range(rows)], dtype="str")


@pytest.mark.parametrize("rows", [200, 2000])
@pytest.mark.parametrize("case", [*PROSE, *NOT_PROSE])
def test_prose_is_told_from_other_text(case, rows):
    column, _ = learn_column("x", column_of((PROSE | NOT_PROSE)[case], rows))
    assert (column.kind == "text") == (case in PROSE)


def test_prose_stays_prose_when_copied_or_of_one_length_but_not_when_declared_as_categories():
    notes = column_of(phrase, 300)
    assert learn_column("x", notes.repeat(3))[0].kind == "text"
    assert learn_column("x", notes.astype(object))[0].kind == "text"
    assert (
        learn_column("x", column_of(lambda rng: phrase(rng, low=30, high=30)[:50] + ".", 300))[0].kind
        == "text"
    )
    assert learn_column("x", notes.repeat(3).astype("category"))[0].kind == "category"


def test_prose_is_not_set_aside_and_is_described_by_its_lengths():
    notes = column_of(phrase, 600)
    frame = pd.DataFrame({"note": notes, "key": column_of(NOT_PROSE["UUIDs"], 600), "y": [0, 1] * 300})
    assert list(suggest_ignored(frame, "y")) == ["key"]
    note = gb.describe(frame, gb.Roles("y")).columns[0]
    assert (note.kind, note.role, note.distinct, note.strength) == ("text", "feature", notes.nunique(), None)
    assert note.summary == f"free text of {notes.str.len().min()} to {notes.str.len().max()} characters"
    assert sum(note.counts) == 600


def test_words():
    assert words_in("Don’t RE-send it_now, 'Zoë'! 2x") == ["don't", "re", "send", "it", "now", "zoë", "2x"]
    assert words_in("बहुत अच्छा। ok退款👍") == ["बहुत", "अच्छा", "ok", "退", "款", "👍"]


@pytest.mark.parametrize("at_once", [100, 2**22])
def test_word_sets_match_scikit_learn(monkeypatch, at_once):
    monkeypatch.setattr(words_module, "_BYTES_AT_ONCE", at_once)
    texts = [*column_of(lambda rng: phrase(rng, f"{GERMAN} so,so! (ja) \t", 0, 30), 200), "", "..."]
    found = WordSets.of(pa.array(texts, pa.large_string()))
    counter = CountVectorizer(binary=True, token_pattern=r"\w+")
    expected = counter.fit_transform(texts).toarray()
    assert found.vocabulary == list(counter.get_feature_names_out())
    assert (np.column_stack([found.have(word) for word in found.vocabulary]) == expected).all()


def test_encoded_text_is_its_lengths_and_keeps_its_words_when_indexed():
    values = [" late parcel ", None, "N/A", "cafe\u0301", 12, "late parcel", "a\ud800"]
    lengths = [11, np.nan, np.nan, 4, 2, 11, 2]
    encoded = EncodedText.of_list(values)
    np.testing.assert_array_equal(encoded, lengths)
    np.testing.assert_array_equal(EncodedText.of(pd.Series(values[:-1], dtype=object)), lengths[:-1])
    picked = pickle.loads(pickle.dumps(encoded[np.array([3, 0])]))
    assert picked.corpus.word_sets.have("café")[picked.codes].tolist() == [True, False]
    assert picked.with_lengths(np.array([np.nan, 3])).codes.tolist() == [-1, 0]
    assert type(encoded + 1) is np.ndarray
    assert len(EncodedText.of(pd.Series([], dtype="str"))) == 0
