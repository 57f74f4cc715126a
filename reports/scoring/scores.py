"""Automatic metrics for systems and copy baselines, and each metric's agreement with annotators."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, combinations, permutations
from typing import Any, NamedTuple

import numpy as np

from analysis.arrays import FloatArray, IntArray, divide_or_nan, finite_or_none
from analysis.metrics import bleu, hits, overlap
from analysis.metrics.pairs import MetricInput, TextPairs
from analysis.phrases import format_count
from annotation.kinds import get_questions
from annotation.models import Study, TaskResponse
from annotation.permissions import get_studies
from annotation.questions.base import Label, Question
from core.actors import Actor
from core.exceptions import UserError
from dialogues.datasets import find_system
from dialogues.messages import load_assistant_text
from dialogues.models import Dataset, Item, Response, System
from dialogues.records import ItemContent
from inference.backends.copy import BASELINES, get_baseline_text
from inference.extras import import_torch_module
from reports.options import ScoreOptions
from reports.scoring.selection import score_selectors

Texts = dict[int, dict[int, str]]  # by item id, then by response id
Pair = tuple[int, int]  # the positions of two responses in a task
WORDNET_NOTE = (
    "METEOR needs WordNet: run `python -m nltk.downloader wordnet`, "
    "or install Debian's wordnet-base."
)


class Preference(NamedTuple):
    """Two responses of a task, where a majority of annotators preferred `winner`."""

    winner: MetricInput
    loser: MetricInput


def score_systems(dataset: Dataset, options: ScoreOptions, actor: Actor) -> dict[str, Any]:
    """Return JSON-serializable scores. Human agreement covers the studies that `actor` can view."""
    references = {
        item_id: nonblank_texts
        for item_id, texts in load_texts(dataset, options.references).items()
        if (nonblank_texts := {pk: text for pk, text in texts.items() if text.strip()})
    }
    all_systems = System.objects.filter_visible().filter(dataset=dataset).order_by("pk")
    systems = {
        name: texts
        for name in options.systems or all_systems.values_list("name", flat=True)
        if (texts := load_texts(dataset, name)) or options.systems
    }
    if not (item_ids := sorted(set(references).intersection(*systems.values()))):
        raise UserError("No item has both a reference and a response from each of the systems.")
    inputs = {name: build_inputs(texts, references, item_ids) for name, texts in systems.items()}
    for name, texts in build_baselines(dataset, item_ids):
        key = f"{name} (baseline)" if name in systems else name
        inputs[key] = build_inputs(texts, references, item_ids)
    preferences = {
        (study.name, key): study_preferences
        for study in get_studies(actor).filter(dataset=dataset, is_simulated=False).order_by("pk")
        for key, study_preferences in load_preferences(study, references).items()
    }
    all_inputs = list(chain(*chain(*preferences.values()), *inputs.values()))
    corpus = [list(references[item_id].values()) for item_id in item_ids]
    scorer = Scorer(corpus, all_inputs, options.bertscore)

    notes = []
    if len(item_ids) < len(references):
        notes.append(
            f"Scores are on the {format_count(len(item_ids), 'item')}, of {len(references):,}, "
            "that every system responded to."
        )
    if options.references in systems:
        notes.append(
            f"Each text of {options.references!r} is scored against its item's other references, "
            "so it has one fewer than the systems."
        )
    return {
        "dataset": dataset.name,
        "references": options.references,
        "items": len(item_ids),
        "references_per_item": sum(map(len, corpus)) / len(corpus),
        "bleu_tokenizer": scorer.tokenizer,
        "bertscore_model": options.bertscore or None,
        "systems": {name: scorer.score_system(rows) for name, rows in inputs.items() if rows},
        "selection": score_selectors(dataset, list(systems), item_ids),
        "human_agreement": [
            {"study": study, "question": key, **scorer.compute_agreement(rows)}
            for (study, key), rows in preferences.items()
        ],
        "notes": notes if "meteor" in scorer.scores else [*notes, WORDNET_NOTE],
    }


def load_texts(dataset: Dataset, system_name: str) -> Texts:
    texts: Texts = {}
    responses = Response.objects.filter_usable().filter(system=find_system(dataset, system_name))
    rows = responses.order_by("item", "ordinal").values_list("item", "pk", "text", "messages")
    for item_id, pk, text, messages in rows:
        texts.setdefault(item_id, {})[pk] = load_assistant_text(text, messages)
    return texts


def build_baselines(dataset: Dataset, item_ids: Sequence[int]) -> Iterator[tuple[str, Texts]]:
    """Yield the name and texts of each copy baseline that is not empty for all of `item_ids`."""
    items = Item.objects.filter(dataset=dataset).values_list("pk", "context", "target", "knowledge")
    contents = {
        pk: ItemContent(tuple(context), target, knowledge)
        for pk, context, target, knowledge in items
    }
    for name in BASELINES:
        texts = {item_id: get_baseline_text(name, contents[item_id]) for item_id in item_ids}
        if any(texts.values()):
            yield name, {item_id: {0: text} for item_id, text in texts.items()}


def build_inputs(texts: Texts, references: Texts, item_ids: Sequence[int]) -> list[MetricInput]:
    return [
        MetricInput(text, other_texts)
        for item_id in item_ids
        for response_id, text in texts[item_id].items()
        if (other_texts := exclude_references(references[item_id], [response_id]))
    ]


def exclude_references(texts: dict[int, str], response_ids: Container[int]) -> tuple[str, ...]:
    """Return `texts` without `response_ids`, since a response must not be its own reference."""
    return tuple(text for pk, text in texts.items() if pk not in response_ids)


def list_pair_votes(question: Question, label: Label) -> Iterator[tuple[Pair, int | None]]:
    """Yield each pair of positions that `label` compares, with the winner, or None for a tie."""
    if question.is_missing(label):
        return
    if question.measurement == "preference":
        yield (0, 1), question.get_preferred_position(label)
        return
    for first, second in combinations(range(len(label)), 2):
        if outcome := question.compare_labels(str(label[first]), str(label[second])):
            yield (first, second), {"a": first, "b": second}.get(outcome)


def find_majorities(question: Question, answers: list[dict[str, Label]]) -> Iterator[Pair]:
    """Yield the winner and the loser of each pair where most of the votes are for one of them."""
    votes: dict[Pair, Counter[int | None]] = defaultdict(Counter)
    for values in answers:
        for pair, position in list_pair_votes(question, values.get(question.key)):
            votes[pair][position] += 1
    for pair, counts in votes.items():
        for winner, loser in permutations(pair):
            if 2 * counts[winner] > counts.total():
                yield winner, loser


def load_preferences(study: Study, references: Texts) -> dict[str, list[Preference]]:
    """Return the majority preferences, by question key. A metric scores a whole response, so a
    question about each turn is left out."""
    questions = [
        question
        for question in get_questions(study)
        if question.measurement in ("preference", "rank") and not question.has_parts
    ]
    if not questions:
        return {}
    answers: dict[int, list[dict[str, Label]]] = defaultdict(list)
    for task_id, values in study.answers.filter_counted().values_list("task", "values"):
        answers[task_id].append(values)
    tasks: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
    rows = TaskResponse.objects.filter(task__study=study).order_by("task", "position")
    fields = ("task", "task__item", "response", "response__text", "response__messages")
    for task_id, item_id, pk, text, messages in rows.values_list(*fields):
        tasks[task_id, item_id][pk] = load_assistant_text(text, messages)
    preferences: dict[str, list[Preference]] = defaultdict(list)
    for (task_id, item_id), texts in tasks.items():
        other_texts = exclude_references(references.get(item_id, {}), texts)
        inputs = [MetricInput(text, other_texts) for text in texts.values()]
        for question in questions if other_texts else []:
            for winner, loser in find_majorities(question, answers[task_id]):
                preferences[question.key].append(Preference(inputs[winner], inputs[loser]))
    return preferences


class Scorer:
    """Scores each of `inputs` once. `corpus` has each item's references."""

    def __init__(self, corpus: list[list[str]], inputs: list[MetricInput], bertscore: str) -> None:
        inputs = list(dict.fromkeys(inputs))
        self.index_by_input = {row: index for index, row in enumerate(inputs)}
        pairs = TextPairs(inputs, chain.from_iterable(corpus))
        self.tokenizer = bleu.select_tokenizer(corpus)
        self.bleu = bleu.BleuMetric(pairs, self.tokenizer)
        self.scores = overlap.score_overlap(pairs, corpus) | hits.score_hits(inputs)
        if bertscore:
            model = import_torch_module("inference.bertscore").BertScore(bertscore)
            self.scores["bertscore"] = np.array(model(inputs))

    def get_indices(self, inputs: Iterable[MetricInput]) -> IntArray:
        return np.fromiter(map(self.index_by_input.__getitem__, inputs), np.int64)

    def score_system(self, inputs: list[MetricInput]) -> dict[str, float | None]:
        indices = self.get_indices(inputs)
        scores: dict[str, float | None] = dict(self.bleu.score_corpus(indices))
        for name, values in self.scores.items():
            scores[name] = compute_finite_mean(values[indices])
        return scores | {"meteor": scores.get("meteor"), "responses": len(inputs)}

    def compute_agreement(self, preferences: list[Preference]) -> dict[str, Any]:
        """Return how often, in percent, each metric prefers the winner. A tie counts as a half."""
        indices, percents = self.get_indices(chain.from_iterable(preferences)), {}
        scores = {name: values[indices] for name, values in self.scores.items()}
        for name, values in (self.bleu.score_sentences(indices) | scores).items():
            winners, losers = values.reshape(-1, 2).T
            percents[name] = compute_finite_mean(50 + 50 * np.sign(np.round(winners - losers, 9)))
        return {"tasks": len(preferences), "metrics": percents}


def compute_finite_mean(values: FloatArray) -> float | None:
    return finite_or_none(divide_or_nan(np.nansum(values), np.isfinite(values).sum()))
