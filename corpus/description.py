"""Computing the corpus statistics of the OTTers paper for any dataset."""

import json
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db import connection, transaction

from analysis import corpus_statistics, entities
from analysis.corpus_statistics import compute_jaccard_distances, summarize_distribution
from analysis.graphs import ConceptGraph
from analysis.words import split_sentences
from annotation.permissions import get_studies
from core.actors import Actor
from core.db.batching import iterate_batches
from core.exceptions import UserError
from corpus.markers import DEFAULT_MARKER_LISTS
from corpus.schemas import DescriptionOptions
from corpus.strategies import compute_strategy_shares
from dialogues import graphs
from dialogues.datasets import find_system
from dialogues.messages import get_last_turn, load_assistant_text
from dialogues.models import Dataset, Response, System

MAX_HOPS = 19


class Utterance(NamedTuple):
    response_id: int
    item_id: int
    text: str
    details: dict[str, Any] | None


class LinkedCorpus:
    """The non-empty responses of `systems`, their items' topics, and the entities of both."""

    def __init__(self, dataset: Dataset, systems: list[System], graph: ConceptGraph | None) -> None:
        responses = Response.objects.filter_usable().filter(system__in=systems).order_by("pk")
        fields = "pk", "item", "text", "messages", "details"
        rows = [
            Utterance(pk, item_id, load_assistant_text(text, messages), details)
            for pk, item_id, text, messages, details in responses.values_list(*fields)
        ]
        self.dataset, self.utterances = dataset, [row for row in rows if row.text.strip()]
        self.empty_count = len(rows) - len(self.utterances)
        if not self.utterances:
            raise UserError(f"{dataset.name} has no responses to describe yet.")
        item_ids = {utterance.item_id for utterance in self.utterances}
        items = dataset.items.filter_visible().values_list("pk", "context", "target")
        self.topics = {
            pk: (get_last_turn(context), target) for pk, context, target in items if pk in item_ids
        }
        self.texts = [utterance.text for utterance in self.utterances]
        self.tokens = {text: corpus_statistics.tokenize_text(text) for text in self.texts}
        self.entities = entities.link_entities([*self.texts, *chain(*self.topics.values())], graph)

    def get_entity_names(self, *texts: str) -> set[str]:
        return {entity.name for text in texts for entity in self.entities[text]}


def describe_corpus(dataset: Dataset, options: DescriptionOptions, actor: Actor) -> dict[str, Any]:
    """Return the report JSON. With a graph, also store the paths for the dataset page."""
    systems = [find_system(dataset, name) for name in dict.fromkeys(options.systems)]
    systems = systems or get_default_systems(dataset)
    stored_graph = graphs.find_graph(options.graph, actor) if options.graph else None
    graph = graphs.load_graph(stored_graph) if stored_graph else None
    corpus = LinkedCorpus(dataset, systems, graph)
    texts, studies = corpus.texts, get_studies(actor).filter(dataset=dataset).order_by("pk")
    strategies = [compute_strategy_shares(study, systems) for study in studies]
    lengths = [len(corpus.tokens[text]) for text in texts]
    topic_distances = compute_jaccard_distances(
        (corpus.get_entity_names(text), corpus.get_entity_names(*corpus.topics[item_id]))
        for _, item_id, text, _ in corpus.utterances
    )
    return {
        "dataset": dataset.name,
        "systems": [system.name for system in systems],
        "items": len(corpus.topics),
        "responses": len(texts),
        "empty": corpus.empty_count,
        "tokens": sum(lengths),
        "types": len(set(chain.from_iterable(corpus.tokens.values()))),
        "mean_length": sum(lengths) / len(texts),
        "entity_tokens": sum(len(corpus.entities[text]) for text in texts),
        "entity_types": len(corpus.get_entity_names(*texts)),
        "length": summarize_distribution(lengths),
        "sentences": summarize_distribution([len(split_sentences(text)) for text in texts]),
        "distance_to_topics": summarize_distribution(topic_distances),
        "graph": graphs.get_graph_provenance(stored_graph) if stored_graph else None,
        "path_length": None,
        "distance_to_path": None,
        "correlations": [],
        "strategies": list(filter(None, strategies)),
    } | (describe_paths(corpus, graph, options.markers or DEFAULT_MARKER_LISTS) if graph else {})


def get_default_systems(dataset: Dataset) -> list[System]:
    """Return the systems known to be human, or all systems if those have no responses."""
    unused_bots = dataset.systems.filter(source=System.Source.BOT, responses=None)
    systems = dataset.systems.filter_visible().exclude(pk__in=unused_bots).order_by("pk")
    human = systems.filter(name="human") | systems.filter(source=System.Source.STUDY)
    return list(
        human if Response.objects.filter_usable().filter(system__in=human).exists() else systems
    )


def describe_paths(
    corpus: LinkedCorpus, graph: ConceptGraph, marker_lists: dict[str, list[str]]
) -> dict[str, Any]:
    """Find and store each item's path. The statistics cover only the items that have one."""
    endpoints = [
        (entities.collect_nodes(corpus.entities[a]), entities.collect_nodes(corpus.entities[b]))
        for a, b in corpus.topics.values()
    ]
    paths = dict(zip(corpus.topics, graph.find_shortest_paths(endpoints, MAX_HOPS), strict=True))
    concepts = {item_id: [graph.names[node] for node in path] for item_id, path in paths.items()}
    save_item_paths(corpus.dataset, concepts)
    save_entity_paths(corpus, paths)

    connected = [utterance for utterance in corpus.utterances if paths[utterance.item_id]]
    texts, item_ids = [row.text for row in connected], [row.item_id for row in connected]
    measures = {
        name: np.array([*map(corpus_statistics.build_marker_counter(markers), texts)], float)
        for name, markers in marker_lists.items()
    } | {"Turn length": np.array([len(corpus.tokens[text]) for text in texts], float)}
    hops, clusters = np.array([len(paths[pk]) - 1 for pk in item_ids], float), np.array(item_ids)
    correlations = corpus_statistics.compute_correlations(hops, measures, clusters) if texts else []
    path_distances = compute_jaccard_distances(
        (corpus.get_entity_names(text), {*map(entities.lemmatize_phrase, concepts[item_id])})
        for _, item_id, text, _ in connected
    )
    return {
        "path_length": summarize_distribution([len(path) - 1 for path in paths.values() if path]),
        "distance_to_path": summarize_distribution(path_distances),
        "correlations": correlations,
    }


def save_item_paths(dataset: Dataset, paths: dict[int, list[str]]) -> None:
    """An item from `create_topic_pairs` keeps the path that it was sampled for."""
    sampled_ids = set(dataset.items.filter(metadata__has_key="hops").values_list("pk", flat=True))
    updates = {item_id: path for item_id, path in paths.items() if item_id not in sampled_ids}
    update_json_column("UPDATE dialogues_item SET path = %s WHERE id = %s", updates)


def save_entity_paths(corpus: LinkedCorpus, paths: dict[int, list[int]]) -> None:
    linked, updates = corpus.entities, {}
    for response_id, item_id, text, details in corpus.utterances:
        a, b = corpus.topics[item_id]
        if b:
            path = entities.build_entity_path(linked[a], linked[text], linked[b], paths[item_id])
            if (details or {}).get("path") != path:
                updates[response_id] = (details or {}) | {"path": path}
    statement = "UPDATE dialogues_response SET details = %s WHERE id = %s AND NOT is_erased"
    update_json_column(statement, updates)


def update_json_column(statement: str, values_by_id: dict[int, Any]) -> None:
    """Execute `statement` for each value and id. An empty value is stored as NULL."""
    for batch in iterate_batches(list(values_by_id.items())):
        rows = [(json.dumps(value) if value else None, pk) for pk, value in batch]
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany(statement, rows)
