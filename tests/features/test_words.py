import re
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from hanka.features import tfidf
from hanka.features.tfidf import Vocabulary

WORD = r"[ぁ-ゟ]+|[ァ-ヿ]+|[㐀-鿿]+|[a-z0-9é]+|\S"


def word_grams(text):
    found = re.findall(WORD, text.lower())
    return [*found, *map(" ".join, pairwise(found))]


def character_grams(text):
    text = " ".join(["", *text.lower().split(), ""])
    lengths = [(1, 2, 3) if re.match("[ぁ-鿿]", c) else (2, 3, 4, 5) for c in text]
    runs = (text[i : i + n] for i in range(len(text)) for n in lengths[i] if i + n <= len(text))
    return [run for run in runs if " " not in run[1:-1]]


@given(st.lists(st.text("abAé1 \t\n!東京のはカナ🙂", max_size=25), min_size=1, max_size=8))
def test_rows_are_as_alike_as_by_scikit_learns_tf_idf(texts):
    texts = pl.Series([*texts, "a b"])
    ours = Vocabulary.fit(0, texts, 10**6)(texts)
    theirs = (
        TfidfVectorizer(analyzer=grams, sublinear_tf=True).fit_transform(texts)
        for grams in (word_grams, character_grams)
    )
    assert (ours @ ours.T).toarray() == pytest.approx(
        sum((X @ X.T).toarray() for X in theirs) / 2, abs=1e-5
    )


def test_chunks_and_a_full_vocabulary_change_nothing_that_they_keep(monkeypatch):
    rng = np.random.default_rng(0)
    texts = pl.Series([" ".join(f"w{n}" for n in rng.zipf(1.5, 8)) for _ in range(400)])
    vocabulary = Vocabulary.fit(0, texts, 50)
    whole = vocabulary(texts)
    monkeypatch.setattr(tfidf, "_CHUNK", 300)
    assert whole.shape == (400, 50)
    assert (vocabulary(texts) != whole).nnz == 0
    counts = Counter(word for text in texts for word in set(text.split()))
    assert list(vocabulary.words[:3]) == [word for word, _ in counts.most_common(3)]


def test_long_texts_are_read_by_their_words_alone():
    texts = pl.Series(["one two " * 600, "two three " * 600])
    assert len(Vocabulary.fit(0, texts, 100).keys) == len(
        {*word_grams(texts[0]), *word_grams(texts[1])}
    )


def test_a_word_that_is_not_known_takes_its_share_of_a_text():
    vocabulary = Vocabulary.fit(0, pl.Series(["good film", "bad film"]), 100)
    alone, among = vocabulary(pl.Series(["good", "good xyzzy"])).sum(axis=1)
    assert among < 0.8 * alone
