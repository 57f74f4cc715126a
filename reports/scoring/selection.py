"""Knowledge selection accuracy (C2T2, section 4.2), beside random and TF-IDF baselines."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from statistics import fmean
from typing import Any

import numpy as np

from dialogues.models import Dataset, Item, Response
from inference.examples import Example
from inference.training.data import load_examples
from reports.scoring.tables import MAX_TURN_NUMBER
lazy from analysis import tfidf


def score_selectors(
    dataset: Dataset, systems: Sequence[str], item_ids: Sequence[int]
) -> dict[str, Any] | None:
    """Return None if none of `item_ids` has knowledge candidates."""
    items = Item.objects.filter_visible().filter(dataset=dataset, candidates__isnull=False)
    examples_by_id = load_examples(items)
    if not (item_ids := [item_id for item_id in item_ids if item_id in examples_by_id]):
        return None
    examples, selectors = [examples_by_id[item_id] for item_id in item_ids], {}
    details_by_system: dict[str, dict[int, Any]] = defaultdict(dict)
    responses = Response.objects.filter_usable().filter(system__dataset=dataset)
    responses = responses.filter(details__has_key="knowledge")
    for name, item_id, details in responses.values_list("system__name", "item", "details"):
        details_by_system[name][item_id] = details
    for name in systems:
        if details := details_by_system.get(name):
            credits = [
                details[item_id]["knowledge"] == example.candidates[example.gold_index]
                for item_id, example in zip(item_ids, examples, strict=True)
            ]
            selectors[name] = summarize_credits(examples, credits, details[item_ids[0]]["previous"])
    random_credits = [1 / len(example.candidates) for example in examples]
    for name, baseline in (("random", random_credits), ("tf-idf", score_tfidf_baseline(examples))):
        key = f"{name} (baseline)" if name in selectors else name
        selectors[key] = summarize_credits(examples, baseline, None)
    repeats = list(map(is_knowledge_repeated, examples))
    counts = {"turns": len(repeats), "same": repeats.count(True), "different": repeats.count(False)}
    return counts | {"selectors": selectors}


def is_knowledge_repeated(example: Example) -> bool | None:
    """Return None for a first turn."""
    return example.previous.knowledge == example.knowledge if example.previous else None


def score_tfidf_baseline(examples: list[Example]) -> list[float]:
    """Select the candidate most similar to the last turn. Tied candidates share the credit."""
    queries = {example.last_turn for example in examples}
    texts = sorted(queries.union(*(example.candidates for example in examples)))
    vectors = tfidf.compute_vectors(texts)
    row_by_text = {text: row for row, text in enumerate(texts)}
    credits = []
    for example in examples:
        candidates = vectors[[row_by_text[text] for text in example.candidates]]
        similarities = candidates @ vectors[[row_by_text[example.last_turn]]].toarray().ravel()
        is_best = np.isclose(similarities, similarities.max())
        credits.append(float(is_best[example.gold_index] / is_best.sum()))
    return credits


def summarize_credits(
    examples: list[Example], credits: Sequence[float], previous_knowledge: str | None
) -> dict[str, Any]:
    """`credits` has a value from 0 to 1 for each example."""

    def get_accuracy(keys: Sequence[object], selected_key: object) -> float | None:
        selected = list(compress(credits, (key == selected_key for key in keys)))
        return 100 * fmean(selected) if selected else None

    repeats = list(map(is_knowledge_repeated, examples))
    turns = [min(example.turn_number, MAX_TURN_NUMBER) for example in examples]
    return {
        "accuracy": 100 * fmean(credits),
        "adhesion": get_accuracy(repeats, True),
        "diversity": get_accuracy(repeats, False),
        "by_turn": [get_accuracy(turns, turn) for turn in range(1, max(turns) + 1)],
        "previous": previous_knowledge,
    }
