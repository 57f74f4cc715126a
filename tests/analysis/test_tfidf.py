"""Tf-idf vectors, against scikit-learn's."""

import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from analysis import tfidf
from analysis.words import extract_terms


@pytest.mark.parametrize(
    "texts",
    [
        ["The cat chased the other cat.", "A dog chased a ball", "?!", "我喜欢猫", "cat dog ball"],
        ["", "..."],
    ],
)
def test_vectors_equal_scikit_learn(texts):
    vectorizer = TfidfVectorizer(analyzer=lambda text: extract_terms(text) or [""])
    expected = vectorizer.fit(texts).transform(texts).toarray()
    assert tfidf.compute_vectors(texts).toarray() == pytest.approx(expected, abs=1e-15)
