"""Word and sentence segmentation, lemmatization and part-of-speech tagging."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import groupby, pairwise

lazy import textblob.en
lazy from simplemma import lemmatize

# Chinese and Japanese put no spaces between words, so each character counts as one.
CJK_RANGES = "\u3040-\u30ff\u3400-\u9fff"
# So do Thai, Lao, Burmese and Khmer, where a character includes its combining marks.
UNSPACED_RANGES = f"{CJK_RANGES}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
COMBINING_MARKS = "".join(
    char for char in map(chr, range(0x0E00, 0x1800)) if unicodedata.category(char).startswith("M")
)
PUNCTUATION_RANGES = (
    r"!-/:-@\[-`{-~\u00a1-\u00bf\u2000-\u206f\u3000-\u303f\uff01-\uff0f\uff1a-\uff20"
    r"\u060c\u061b\u061f\u06d4"
)
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED_RANGES}][{COMBINING_MARKS}]*")
IDEOGRAPH = re.compile("[\u3400-\u9fff]")
WORD_PATTERN = re.compile(
    rf"{UNSPACED_CHARACTER.pattern}|[^\s{PUNCTUATION_RANGES}{UNSPACED_RANGES}]+"
)
SENTENCE_BOUNDARY = re.compile(
    r"(?<=[.!?])(?<!\b[DM]r\.)(?<!\bMrs\.)(?<!\b(?:Ms|St|vs)\.)\s+|(?<=[。！？])", re.IGNORECASE
)
# A space before a word. TextBlob joins emoticons across other spaces, as in ": D".
TAGGER_CHUNK_BOUNDARY = re.compile(r" (?=[A-Za-z]{2}|[aiI] )")
# A word and a punctuation mark, where the word cannot be one of TextBlob's abbreviations.
PUNCTUATED_WORD = re.compile(r"[A-Za-z]+[,!?]|[a-z]{5,}\.")
MAX_CACHED_CHUNK_LENGTH = 30  # a text without Latin words is one chunk, however long
LIGHT_VERBS = frozenset(["be", "have", "do", "get", "go", "make"])

TaggedWords = Sequence[tuple[str, str]]


@lru_cache(maxsize=2**8)  # small, because an entry holds all the words of a text
def split_words(text: str) -> tuple[str, ...]:
    """Return the lower-case words of `text`, split at spaces and punctuation, in any script."""
    return tuple(WORD_PATTERN.findall(text.lower()))


def count_words(text: str) -> int:
    """Count what whitespace separates, and each character of a script that has no spaces."""
    return sum(
        len(split_words(token)) if UNSPACED_CHARACTER.search(token) else 1 for token in text.split()
    )


def extract_terms(text: str) -> list[str]:
    """Return the features by which texts are compared: words, and in a script that has no spaces,
    character bigrams and ideographs. Any two such texts share most single letters."""
    terms: list[str] = []
    runs = groupby(split_words(text), key=lambda word: bool(UNSPACED_CHARACTER.match(word)))
    for is_unspaced, run in runs:
        words = list(run)
        if is_unspaced and len(words) > 1:
            terms += [*filter(IDEOGRAPH.match, words), *map("".join, pairwise(words))]
        else:
            terms += words
    return terms


def split_sentences(text: str) -> list[str]:
    return [sentence for sentence in SENTENCE_BOUNDARY.split(text.strip()) if sentence]


@lru_cache(maxsize=2**16)
def lemmatize_word(word: str) -> str:
    return lemmatize(word.lower(), lang="en").lower()


def tag_words(text: str) -> TaggedWords:
    """Return an English text's lower-case words, each with its Penn tag's two-letter prefix."""
    if "'" in text or "’" in text:  # the tagger labels both halves of a contraction as nouns
        text = re.sub(r"(?i)\b\w+n['’]t\b|['’](s|d|ve|ll)\b", " ", text)
        text = re.sub(r"(?i)['’](m|re)\b", " are ", text)
    tagged_words: list[tuple[str, str]] = []
    is_sentence_start = True
    for chunk in TAGGER_CHUNK_BOUNDARY.split(text):
        tag = tag_short_chunk if len(chunk) <= MAX_CACHED_CHUNK_LENGTH else tag_chunk
        chunk_words, is_sentence_start = tag(chunk, is_sentence_start)
        tagged_words += chunk_words
    return tagged_words


def tag_chunk(chunk: str, is_sentence_start: bool) -> tuple[TaggedWords, bool]:
    """Return the tagged words of part of a text, and whether it ends a sentence.

    The only context that TextBlob's tagger uses is whether a word starts a sentence. So results
    can be cached by chunk, with a placeholder word for the text on each side.
    """
    if PUNCTUATED_WORD.fullmatch(chunk):
        word, _ = tag_short_chunk(chunk[:-1], is_sentence_start)
        mark, is_sentence_end = tag_short_chunk(chunk[-1], False)
        return (*word, *mark), is_sentence_end
    chunk = re.sub(r"\bi\b", "I", chunk)  # the tagger labels a lower-case "i" as a noun
    prefix = [] if is_sentence_start else ["and"]
    text = " ".join([*prefix, chunk, "and"])
    sentences = textblob.en.parse(text, tokenize=not chunk.isalpha(), chunks=False, collapse=False)
    tokens = [(word.lower(), tag[:2]) for sentence in sentences for word, tag in sentence]
    return tuple(tokens[len(prefix) : -1]), len(sentences[-1]) == 1


tag_short_chunk = lru_cache(maxsize=2**17)(tag_chunk)


def extract_concepts(text: str) -> tuple[str, ...]:
    """Return the distinct lemmas of an English text's nouns and content verbs, in order."""
    words = [word for word, tag in tag_words(text) if tag in ("NN", "VB") and word.isalpha()]
    lemmas = dict.fromkeys(map(lemmatize_word, words))
    return tuple(lemma for lemma in lemmas if len(lemma) > 1 and lemma not in LIGHT_VERBS)
