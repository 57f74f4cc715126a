"""Holl-E's `main_data` and `raw_data` layouts, with knowledge as in Kim et al. (2020)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from analysis.phrases import format_count
from analysis.spans import find_span
from analysis.words import split_sentences, split_words
from core.validation import UNSTORABLE_CHARACTERS
from dialogues.files import FileError, InputFile
from dialogues.importers import validation
from dialogues.importers.base import MAX_TURNS, ImporterOptions, has_signature
from dialogues.importers.validation import CorpusModel, CorpusText, RequiredText, validate_records
from dialogues.records import NO_KNOWLEDGE, ItemContent, ItemRecord
from dialogues.tables.json_records import read_json_records

TITLE = "Holl-E"
# A turn's label is the index of its source document. Any other label means no knowledge.
DOCUMENT_LABELS = PLOT, REVIEW, COMMENTS, FACTS = range(4)


class MovieDocuments(CorpusModel):
    plot: CorpusText = ""
    review: CorpusText = ""
    comments: list[CorpusText] = []
    fact_table: dict[CorpusText, Any] = {}

    def split_candidates(self) -> list[list[str]]:
        """Return each document's candidates, in label order. Only prose is split into sentences."""
        # `kb_flat` only repeats the other facts as one text.
        values = [self.fact_table[name] for name in sorted(self.fact_table.keys() - {"kb_flat"})]
        facts = [
            UNSTORABLE_CHARACTERS.sub("", str(fact)).strip()
            for value in values
            for fact in (value if isinstance(value, list) else [value])
            if fact and not validation.is_nan(fact)
        ]
        sentences = [
            [text for text in split_sentences(prose) if len("".join(split_words(text))) > 1]
            for prose in (self.plot, self.review)
        ]
        unsplit = [list(dict.fromkeys(filter(None, texts))) for texts in (self.comments, facts)]
        return sentences + unsplit


class MovieChat(CorpusModel):
    chat_id: Annotated[RequiredText, Field(max_length=100)]
    movie_name: CorpusText = ""


class MainDialogue(MovieChat):
    chat: list[CorpusText] = Field(min_length=2, max_length=MAX_TURNS)
    spans: list[CorpusText | None]
    labels: list[int]
    documents: MovieDocuments

    @model_validator(mode="after")
    def check_lengths(self) -> Self:
        if min(len(self.spans), len(self.labels)) < len(self.chat) // 2 * 2:
            raise ValueError(
                f"each turn up to the last reply needs a span and a label, but there are "
                f"{len(self.chat)} turns, {format_count(len(self.spans), 'span')} and "
                f"{format_count(len(self.labels), 'label')}"
            )
        return self


class RawTurn(MovieChat):
    query: RequiredText
    response: CorpusText
    span: CorpusText
    label: int | None = None
    all_documents: MovieDocuments
    full_history: list[CorpusText] | None = Field(default=None, max_length=MAX_TURNS)


class Reply(NamedTuple):
    """One reply, from either layout."""

    row_number: int
    chat: MovieChat
    turns: list[str]  # the context, then the reply
    documents: list[list[str]]
    span: str
    label: int | None  # None: the span may be in any document


def matches_files(files: Sequence[InputFile]) -> bool:
    return has_signature(files, b'"chat_id"', b'"span')  # "spans" in main_data, "span" in raw_data


def read_records(files: Sequence[InputFile], options: ImporterOptions) -> Iterator[ItemRecord]:
    for file in files:
        records = read_json_records(file)
        if any(isinstance(first, dict) and "query" in first for _, first in records[:1]):
            replies = read_raw_data(file, validate_records(file, RawTurn, records))
        else:
            replies = read_main_data(validate_records(file, MainDialogue, records))
        yield from (build_record(file, reply, options.system) for reply in replies)


def read_main_data(rows: Iterable[tuple[int, MainDialogue]]) -> Iterator[Reply]:
    for row_number, dialogue in rows:
        documents = dialogue.documents.split_candidates()
        for index in range(1, len(dialogue.chat), 2):
            turns, span = dialogue.chat[: index + 1], dialogue.spans[index] or ""
            yield Reply(row_number, dialogue, turns, documents, span, dialogue.labels[index])


def read_raw_data(file: InputFile, rows: Iterable[tuple[int, RawTurn]]) -> Iterator[Reply]:
    for _, dialogue_rows in groupby(rows, lambda row: row[1].chat_id):
        turns: list[str] = []
        for row_number, turn in dialogue_rows:
            if len(turns) > MAX_TURNS:
                raise FileError(file.name, f"a dialogue is over {MAX_TURNS} turns.", row_number)
            # The files omit replies that use no document, but `full_history` has them.
            if turn.full_history is not None and turn.full_history != ["NH"]:
                turns = turn.full_history
            if turns[-1:] != [turn.query] or len(turns) % 2:
                turns = [*turns, turn.query]
            turns, documents = [*turns, turn.response], turn.all_documents.split_candidates()
            yield Reply(row_number, turn, turns, documents, turn.span, turn.label)


def select_knowledge(reply: Reply) -> tuple[str, list[str]]:
    """Return the gold knowledge and the candidates, in which it replaces the sentences it joins."""
    candidates, label, gold = list(chain.from_iterable(reply.documents)), reply.label, ""
    if label is None or label in DOCUMENT_LABELS:
        offset = sum(map(len, reply.documents[: label or 0]))
        source = candidates if label is None else reply.documents[label]
        gold, can_join = reply.span, label not in (COMMENTS, FACTS)
        if match := find_span(reply.span, source, reply.turns[-1], can_join=can_join):
            gold = " ".join(source[match.start : match.stop])
            candidates[offset + match.start : offset + match.stop] = [gold]
    return gold, [NO_KNOWLEDGE, *dict.fromkeys(candidates)]


def build_record(file: InputFile, reply: Reply, system: str) -> ItemRecord:
    *context, response = reply.turns
    gold, candidates = select_knowledge(reply)
    metadata = {"span": reply.span, "movie": reply.chat.movie_name}
    return ItemRecord(
        file,
        reply.row_number,
        key=f"{reply.chat.chat_id}-{len(context)}",
        content=ItemContent(tuple(context), knowledge=gold),
        responses=[(system, response)],
        conversation=reply.chat.chat_id,
        metadata={name: value for name, value in metadata.items() if value},
        candidates=candidates,
    )
