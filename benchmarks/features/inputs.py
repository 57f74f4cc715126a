"""Input files that are assembled from real English sentences."""

import io
import json
import random
import re
import sys
from functools import cached_property
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

from benchmarks.common import encode_csv

WORDNET_DIRECTORY = Path("/usr/share/wordnet")
MIN_SENTENCE_WORDS = 4
EDGES_PER_ITEM, ITEMS_PER_TRAIT = 15, 3
MIN_EDGE_COUNT = 10_000  # fewer would leave most words unconnected
CHAT_SYSTEMS = ["alder", "birch", "cedar"]

type Upload = tuple[str, bytes]  # a file's name and content


def read_sentences(path: Path | None) -> list[str]:
    """Return the lines of `path`, or else WordNet's usage examples."""
    if path:
        return [line for line in path.read_text().splitlines() if line.strip()]
    if not (paths := sorted(WORDNET_DIRECTORY.glob("data.*"))):
        sys.exit("Install Debian's wordnet-base, or give --texts.")
    examples = (text for path in paths for text in re.findall(r'; "(\w.*?)"', path.read_text()))
    return [
        text[0].upper() + text[1:] + "." * text[-1].isalnum()
        for text in examples
        if len(text.split()) >= MIN_SENTENCE_WORDS
    ]


class TextGenerator(random.Random):
    def __init__(self, sentences: list[str], seed: str) -> None:
        super().__init__(seed)
        self.sentences = sentences

    def generate_text(self, max_sentence_count: int = 3) -> str:
        return " ".join(self.choices(self.sentences, k=self.randint(1, max_sentence_count)))


class Inputs:
    """Each file has its own seed, so it does not depend on which others are used."""

    def __init__(self, sentences: list[str], item_count: int) -> None:
        self.sentences, self.item_count = sentences, item_count

    def create_generator(self, seed: str) -> TextGenerator:
        return TextGenerator(self.sentences, f"{seed}{self.item_count}")

    @cached_property
    def items(self) -> Upload:
        """Topic pairs with two responses, each of which repeats the target half of the time."""
        rng, rows = self.create_generator("items"), [["id", "context", "target", "human", "model"]]
        for index in range(self.item_count):
            context, target = rng.generate_text(1), rng.generate_text(1)
            responses = (rng.generate_text() + rng.choice(["", f" {target}"]) for _ in range(2))
            rows.append([f"item{index}", context, target, *responses])
        return "items.csv", encode_csv(rows)

    @cached_property
    def parquet_items(self) -> Upload:
        buffer = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(self.items[1])), buffer)
        return "items.parquet", buffer.getvalue()

    @cached_property
    def corrections(self) -> Upload:
        """A new context for every item."""
        rng = self.create_generator("corrections")
        rows = [[f"item{index}", rng.generate_text(1)] for index in range(self.item_count)]
        return "corrections.csv", encode_csv([["id", "context"], *rows])

    @cached_property
    def chat_log(self) -> Upload:
        """`item_count` conversations of 2 to 6 messages. All systems share each context."""
        rng, lines = self.create_generator("chats"), []
        for _ in range(self.item_count // len(CHAT_SYSTEMS)):
            roles = ["user", *["assistant", "user"] * rng.randrange(3)]
            context = [{"role": role, "content": rng.generate_text()} for role in roles]
            for system in CHAT_SYSTEMS:
                reply = {"role": "assistant", "content": rng.generate_text(8)}
                lines.append(json.dumps({"model": system, "messages": [*context, reply]}))
        return "chats.jsonl", "\n".join(lines).encode()

    @cached_property
    def graph(self) -> Upload:
        """Edges from any word to a word that is drawn by its frequency, which gives hubs."""
        rng = self.create_generator("graph")
        tokens = re.findall(r"\b[a-z]{4,}\b", " ".join(self.sentences))
        words = sorted(set(tokens))
        edge_count = max(EDGES_PER_ITEM * self.item_count, MIN_EDGE_COUNT)
        edges = ([rng.choice(words), "IsA", rng.choice(tokens)] for _ in range(edge_count))
        return "graph.csv", encode_csv(edges)

    @cached_property
    def traits(self) -> Upload:
        rng = self.create_generator("traits")
        traits = (rng.generate_text(1) for _ in range(self.item_count // ITEMS_PER_TRAIT))
        return "traits.txt", "\n".join(traits).encode()
