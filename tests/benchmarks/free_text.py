"""Compare free text with TF-IDF and logistic regression, on the corpora of NLTK's data.

Usage: python tests/benchmarks/free_text.py FOLDER, where FOLDER holds `movie_reviews` and the rest.
"""

import json
import re
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import glassboost as gb

SPLITS = 4


def lines(path):
    return [line.strip() for line in path.read_text("utf-8", "replace").splitlines() if line.strip()]


def corpora(folder):
    """Yield each corpus's name, its texts of one class, and those of the other."""
    yield "sentence_polarity", *(lines(folder / f"sentence_polarity/rt-polarity.{c}") for c in ("pos", "neg"))
    files = (sorted(folder.glob(f"movie_reviews/{each}/*")) for each in ("pos", "neg"))
    yield "movie_reviews", *(["\n".join(lines(path)) for path in some] for some in files)
    tagged = (lines(folder / f"pros_cons/Integrated{each}.txt") for each in ("Pros", "Cons"))
    yield "pros_cons", *([re.sub("</?(Pros|Cons)>", "", line) for line in some] for some in tagged)
    rated = [
        (sum(map(int, re.findall(r"\[([+-]\d)\]", marks))), text)
        for path in sorted(folder.glob("product_reviews_[12]/*.txt"))
        for marks, _, text in (line.partition("##") for line in lines(path))
        if text and path.stem.upper() != "README"
    ]
    yield "product_reviews", [text for n, text in rated if n > 0], [text for n, text in rated if n < 0]
    tweets = (lines(folder / f"twitter_samples/{each}_tweets.json") for each in ("positive", "negative"))
    yield "twitter_samples", *([json.loads(line)["text"] for line in some] for some in tweets)
    yield "subjectivity", *(lines(folder / f"subjectivity/{c}.tok.gt9.5000") for c in ("quote", "plot"))


def scores(train, test):
    """Return the test AUC of Glassboost, and of logistic regression with C = 1 and C = 10."""
    tfidf = TfidfVectorizer()
    seen, new = tfidf.fit_transform(train["text"]), tfidf.transform(test["text"])
    peers = (LogisticRegression(C=C, max_iter=300).fit(seen, train["y"]) for C in (1, 10))
    found = [gb.train(train, "y").predict_proba(test), *(peer.predict_proba(new) for peer in peers)]
    return [roc_auc_score(test["y"], each[:, 1]) for each in found]


def time_long_table(frame, rows=100_000):
    """Print the times for reviews that are each made of five lines of one in `frame`."""
    rng, sentences = np.random.default_rng(0), frame["text"].str.split("\n").tolist()
    drawn = rng.integers(len(frame), size=rows)
    texts = [" ".join(sentences[at][n] for n in rng.integers(len(sentences[at]), size=5)) for at in drawn]
    table = pd.DataFrame({"text": texts, "y": frame["y"].to_numpy()[drawn]})
    start, model = time.perf_counter(), gb.train(table, "y")
    print(f"{rows:,} reviews of {table['text'].str.len().mean():.0f} characters")
    print(f"Training: {time.perf_counter() - start:.1f} s")
    for some, repeats in ((table, 1), (table[:1], 200)):
        start = time.perf_counter()
        for _ in range(repeats):
            model.predict(some)
        print(f"Predicting {len(some):,}: {(time.perf_counter() - start) / repeats:.2g} s")


if __name__ == "__main__":
    frames = {
        name: pd.DataFrame({"text": first + second, "y": [1] * len(first) + [0] * len(second)})
        for name, first, second in corpora(Path(sys.argv[1]))
    }
    for name, frame in frames.items():
        splits = [train_test_split(frame, random_state=seed, stratify=frame["y"]) for seed in range(SPLITS)]
        for rows in (len(splits[0][0]), 1000):
            means = np.mean([scores(train[:rows], test) for train, test in splits], axis=0)
            print(f"| {name} | {rows:,} | " + " | ".join(f"{mean:.3f}" for mean in means) + " |", flush=True)
    time_long_table(frames["movie_reviews"])
