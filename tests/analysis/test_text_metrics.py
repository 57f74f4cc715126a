"""The cached tokenizers and vectorized metrics equal their reference libraries on seeded texts."""

import gc
import random
import re
import sys
from itertools import zip_longest
from types import SimpleNamespace

import numpy as np
import pytest
import textblob.en
from nltk.tokenize import NLTKWordTokenizer
from nltk.translate.meteor_score import meteor_score
from pytest import approx
from rouge_score.rouge_scorer import RougeScorer
from sacrebleu.metrics import BLEU

from analysis.corpus_statistics import tokenize_text
from analysis.metrics import bleu, hits, overlap, pairs, wordnet
from analysis.metrics.ngrams import count_ngrams
from analysis.metrics.pairs import MetricInput, TextPairs
from analysis.words import split_sentences, split_words, tag_words

pytestmark = pytest.mark.one_database

# Inflections and synonyms, which METEOR's later stages match, among words that tokenizers split.
WORDS_TEXT = """
a the i I dog dogs Dogs hound car cars auto big large Large bigger run runs running ran go went
galore abundant geese goose Gardening cannot Gonna wanna don't It's i'm we’re 'tis Mr. etc. conf.
Bldgs. U.S. e.g. 3 8 3.5 1,000 1- x D o_O &amp; <skipped> well-known and/or ΟΔΟΣ café 猫 が 好"""
WORDS = WORDS_TEXT.split()
MARKS = [*".,!?:;\"'()“”-*", "...", '."', ".)", "''", "--", "(!)", ":-"]
SEPARATORS = [" "] * 12 + ["", "  ", "\n", "\n\n", "-\n", "\t", "\u00a0"]


def generate_text(rng, words=WORDS):
    parts = []
    for _ in range(rng.randrange(14)):
        parts.append(rng.choice(words if rng.random() < 0.9 else MARKS))
        parts += [rng.choice(MARKS) * (rng.random() < 0.25), rng.choice(SEPARATORS)]
    return "".join(parts[: len(parts) - rng.randrange(2)])


def generate_inputs(seed, count=40):
    """Each input draws from a few words, so that long n-grams match and repeat."""
    rng, inputs = random.Random(seed), []
    for _ in range(count):
        start = rng.randrange(len(WORDS))
        words = WORDS[start : start + rng.randint(2, 12)]
        text, *references = (generate_text(rng, words) for _ in range(rng.randint(2, 5)))
        inputs.append(MetricInput(text, tuple(references)))
    return inputs


@pytest.fixture(autouse=True)
def use_small_batches(monkeypatch):
    monkeypatch.setattr(pairs, "PAIRS_PER_BATCH", 37)


@pytest.mark.parametrize("tokenizer", ["13a", "zh"])
@pytest.mark.parametrize("seed", range(2))
def test_bleu_equals_sacrebleu(seed, tokenizer):
    def score_corpus(rows, order=4, lowercase=False):
        references = list(zip_longest(*(row.references for row in rows)))
        metric = BLEU(lowercase, force=True, tokenize=tokenizer, max_ngram_order=order)
        return metric.corpus_score([row.text for row in rows], references).score

    inputs = generate_inputs(seed)
    metric, indices = bleu.BleuMetric(TextPairs(inputs), tokenizer), np.arange(len(inputs))
    ungrouped = [MetricInput(row.text, (text,)) for row in inputs for text in row.references]
    variants = {"bleu_grouped": (4, False), "bleu_1": (1, True), "bleu_2": (2, True)}
    expected = {name: score_corpus(inputs, *options) for name, options in variants.items()}
    assert metric.score_corpus(indices) == approx(expected | {"bleu": score_corpus(ungrouped)})
    for name, (order, lowercase) in variants.items():
        library = BLEU(lowercase, tokenize=tokenizer, max_ngram_order=order, effective_order=True)
        expected_scores = [library.sentence_score(*row).score for row in inputs]
        assert metric.score_sentences(indices)[name] == approx(expected_scores)


def score_overlap(inputs):
    return overlap.score_overlap(TextPairs(inputs), [row.references for row in inputs])


def test_rouge_equals_rouge_score():
    inputs = generate_inputs(2, 150)
    scores = score_overlap(inputs)
    for order in "12L":
        scorer = RougeScorer([f"rouge{order}"], tokenizer=SimpleNamespace(tokenize=split_words))
        results = [scorer.score_multi(row.references, row.text) for row in inputs]
        expected = [100 * result[f"rouge{order}"].fmeasure for result in results]
        assert scores[f"rouge_{order.lower()}"] == approx(expected)


@pytest.mark.skipif(not wordnet.find_wordnet_root(), reason="WordNet is not installed")
def test_meteor_equals_nltk():
    inputs, reader = generate_inputs(3, 400), wordnet.WordNetReader(wordnet.find_wordnet_root())
    expected = [
        100 * meteor_score(map(split_words, references), split_words(text), wordnet=reader)
        for text, references in inputs
    ]
    assert score_overlap(inputs)["meteor"] == approx(expected)
    for word in random.Random(4).sample(sorted(reader.all_lemma_names()), 300):
        names = {name for synset in reader.synsets(word) for name in synset.lemma_names()}
        assert wordnet.find_synonyms(word) == {name for name in names if "_" not in name}


def test_wordless_texts_score_zero():
    inputs = [MetricInput("", ("?",)), MetricInput(" ", ("!", "..."))]
    assert bleu.compute_grouped_bleu(inputs) == 0
    assert not np.any(list(score_overlap(inputs).values()))
    assert np.isnan(list(hits.score_hits(inputs).values())).all()


def test_tied_concepts_share_hits():
    references = ("The dog and the cat.", "A dog in a garden.", "A dog in a house.")
    inputs = [MetricInput(text, references) for text in ("My dogs.", "A cat.", "A dog and a cat.")]
    scores = hits.score_hits(inputs)
    assert scores["hits_at_1"] == approx([100, 0, 100])
    assert scores["hits_at_3"] == approx([100 / 3, 200 / 9, 500 / 9])


def test_tags_equal_textblob():
    rng = random.Random(5)
    for _ in range(1_500):
        text = generate_text(rng)
        expanded = re.sub(r"(?i)\b\w+n['’]t\b|['’](s|d|ve|ll)\b", " ", text)
        expanded = re.sub(r"\bi\b", "I", re.sub(r"(?i)['’](m|re)\b", " are ", expanded))
        expected = [(word.lower(), tag[:2]) for word, tag in textblob.en.tag(expanded)]
        assert tag_words(text) == expected, text


def test_tokens_equal_nltk():
    rng, tokenizer = random.Random(6), NLTKWordTokenizer()
    for _ in range(1_500):
        text = generate_text(rng, WORDS[:-3])
        sentences = map(tokenizer.tokenize, split_sentences(text))
        assert tokenize_text(text) == [token for tokens in sentences for token in tokens], text


def test_scoring_does_not_retain_long_texts():
    """A worker scores many datasets. The tagger cannot split a text that has no Latin words."""

    def score_texts(seed):
        rng = random.Random(seed)
        texts = [" ".join(rng.choices(["кот", "дом", "سلام"], k=25)) for _ in range(300)]
        inputs = [MetricInput(text, ("A dog.",)) for text in texts]
        score_overlap(inputs)
        hits.score_hits(inputs)

    score_texts(7)  # fills the small caches
    gc.collect()
    block_count = sys.getallocatedblocks()
    score_texts(8)
    gc.collect()
    assert sys.getallocatedblocks() - block_count < 3_000  # the texts have 7,500 words


@pytest.mark.skipif(not wordnet.find_wordnet_root(), reason="WordNet is not installed")
def test_meteor_appears_once_wordnet_is_installed(monkeypatch):
    inputs = [MetricInput("big", ("large",))]
    with monkeypatch.context() as patch:
        patch.setattr(wordnet, "find_wordnet_root", lambda: None)
        assert "meteor" not in score_overlap(inputs)
    assert "meteor" in score_overlap(inputs)


def test_no_inputs_give_no_scores():
    """The references may be the only system, with one text for each item."""
    text_pairs = TextPairs([], ["A dog."])
    assert not len(bleu.BleuMetric(text_pairs, "13a").cased.grouped)
    assert not np.size(list(overlap.score_overlap(text_pairs, [["A dog."]]).values()))


def test_repetitive_long_text_equals_itself():
    """The products of its n-gram counts exceed 32 bits."""
    text = "one two three four " * 50_000
    inputs = [MetricInput(text, (text,)), MetricInput("?", ("مرحبا",))]
    text_pairs = TextPairs(inputs)
    counts = list(count_ngrams(map(split_words, text_pairs.texts), 4))
    corpus = [row.references for row in inputs]
    assert overlap.compute_cider(text_pairs, counts, corpus) == approx([1000, 0])
