"""WordNet for METEOR, from Debian's wordnet-base package or from NLTK's data directory."""

import io
import warnings
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import WordNetCorpusReader

DEBIAN_DIRECTORY = Path("/usr/share/wordnet")
NLTK_RESOURCES = ("corpora/wordnet", "corpora/wordnet.zip/wordnet/")
DATA_FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
LEXNAME_COUNT = 45


class WordNetReader(WordNetCorpusReader):
    """Stubs two files that NLTK opens, Debian omits and METEOR does not need."""

    def __init__(self, root: Any) -> None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The multilingual")
            super().__init__(root, None)

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{index} unnamed 0\n" for index in range(LEXNAME_COUNT)))
        return io.TextIOWrapper(io.BytesIO(self.read_file(file)), "utf-8")

    def read_file(self, file: str) -> bytes:
        with self.abspath(file).open() as stream:
            return stream.read()

    def map_wn(self, version: str = "wordnet") -> None:
        return None


class SynonymReader(WordNetReader):
    """Returns a synset as its lemma names. Parsing the rest would take most of METEOR's time."""

    def __init__(self, root: Any) -> None:
        super().__init__(root)
        self.data = {pos: self.read_file(file) for pos, file in DATA_FILES.items()}

    def synset_from_pos_and_offset(self, pos: str, offset: int) -> list[str]:
        """A line has the offset, file number, type and lemma count, then each lemma and its id.
        An adjective may end in a syntactic marker, such as "(a)"."""
        line = self.data[pos][offset : self.data[pos].index(b"|", offset)]
        _, _, _, lemma_count, *fields = line.decode().split()
        return [lemma.partition("(")[0] for lemma in fields[: 2 * int(lemma_count, 16) : 2]]


def find_wordnet_root() -> Any | None:
    """Return None if WordNet is not installed."""
    if (DEBIAN_DIRECTORY / "data.noun").exists():
        if str(DEBIAN_DIRECTORY) not in nltk.data.path:  # NLTK reads only directories on this list
            nltk.data.path.append(str(DEBIAN_DIRECTORY))
        return str(DEBIAN_DIRECTORY)
    for resource in NLTK_RESOURCES:
        with suppress(LookupError):
            return nltk.data.find(resource)
    return None


def is_wordnet_installed() -> bool:
    """Not cached, so that a running worker finds WordNet once it is installed."""
    return find_wordnet_root() is not None


@cache
def load_synonym_reader() -> SynonymReader:
    return SynonymReader(find_wordnet_root())


@lru_cache(maxsize=2**17)
def find_synonyms(word: str) -> frozenset[str]:
    """Return the single-word lemma names of the synsets of `word`, in any of its base forms."""
    synsets = load_synonym_reader().synsets(word)
    return frozenset(name for names in synsets for name in names if "_" not in name)
