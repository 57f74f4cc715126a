"""Tf-idf vectors and cosine similarity of texts.

The values are those of scikit-learn's `TfidfVectorizer`, which would add 45 MB to an installation.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from analysis.arrays import FloatArray
from analysis.words import extract_terms


def compute_vectors(texts: Sequence[str]) -> csr_array:
    """Return a unit row for each text, with smoothed idf. A wordless text has the term ""."""
    documents = [extract_terms(text) or [""] for text in texts]
    vocabulary = sorted({term for terms in documents for term in terms})
    column_by_term = {term: column for column, term in enumerate(vocabulary)}
    columns = [column_by_term[term] for terms in documents for term in terms]
    rows = np.repeat(np.arange(len(documents)), list(map(len, documents)))
    vectors = csr_array((np.ones(len(columns)), (rows, columns)))  # sums repeated terms
    idf = np.log((1 + len(documents)) / (1 + np.bincount(vectors.indices))) + 1
    vectors.data *= idf[vectors.indices]
    norms = np.sqrt(vectors.power(2) @ np.ones(len(vocabulary)))
    vectors.data /= np.repeat(norms, np.diff(vectors.indptr))
    return vectors


def compute_similarities(texts: Sequence[str]) -> FloatArray:
    """Return cosine similarities with shape (texts, texts), with idf estimated from `texts`."""
    vectors = compute_vectors(texts)
    return (vectors @ vectors.T).toarray()
