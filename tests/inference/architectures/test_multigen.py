"""MultiGen against a reference implementation of its equations in plain loops."""

import math

import pytest
import torch
from torch.testing import assert_close

from dialogues.graphs.parser import build_graph
from inference.architectures import archive
from inference.architectures.base import TrainingData
from inference.architectures.multigen import subgraphs
from inference.architectures.multigen.reasoner import Reasoner, collate_graphs
from inference.architectures.multigen.subgraphs import RELATION_IDS, Subgraph
from inference.architectures.settings import MultiGenSettings
from inference.architectures.writer import TokenPair
from inference.examples import Example
from tests.support import tiny_models
from tests.support.tiny_models import build_tiny_model

DIAMOND_GRAPH = Subgraph(list("abcde"), 2, [(0, 3, 2), (1, 20, 2), (1, 5, 3), (2, 7, 4), (3, 3, 4)])
ONE_EDGE_GRAPH = Subgraph(list("ce"), 1, [(0, 1, 1)])
TOKEN_IDS = dict(zip("abcde", range(1, 6), strict=True))


@pytest.fixture(scope="module")
def writer(make_tiny_settings):
    return build_tiny_model(make_tiny_settings, "multigen")[0].writer


def encode_graph(reasoner, embedding, graph, token_ids):
    """Return the vectors of the nodes and of the relations."""
    nodes = [embedding.weight[token_ids[concept]] for concept in graph.concepts]
    relations = list(reasoner.relations.weight)
    for layer in reasoner.layers:
        next_nodes = []
        for index, node in enumerate(nodes):
            messages = [
                nodes[head if tail == index else tail] - relations[relation]
                for head, relation, tail in graph.edges
                if index in (head, tail)
            ]
            mean = sum(messages) / len(messages) if messages else torch.zeros_like(node)
            next_nodes.append(torch.relu(layer.own.weight @ node + layer.neighbours.weight @ mean))
        nodes, relations = next_nodes, [layer.relation.weight @ vector for vector in relations]
    return nodes, relations


def compute_expected_flow(reasoner, embedding, graph, token_ids, state):
    """Return the relevance of each edge and the probability of each concept, for one `state`."""
    nodes, relations = encode_graph(reasoner, embedding, graph, token_ids)
    keys = [
        reasoner.key.weight @ torch.cat([nodes[head], relations[relation], nodes[tail]])
        for head, relation, tail in graph.edges
    ]
    relevances = [float(torch.sigmoid(state @ key)) for key in keys]
    indices = range(len(nodes))
    scores = [[float(index < graph.source_count) for index in indices]]  # by hop and node
    for _ in range(2):
        incoming = [[0] for _ in indices]
        for (head, _, tail), relevance in zip(graph.edges, relevances, strict=True):
            incoming[tail].append(0.5 * scores[-1][head] + relevance)
        scores.append(list(map(max, incoming)))
    weights = [math.exp(scores[1][i] + scores[2][i]) * (i >= graph.source_count) for i in indices]
    return relevances, [weight / (sum(weights) or 1) for weight in weights]


@torch.no_grad()
def test_padded_flow_matches_equations():
    torch.manual_seed(1)
    reasoner, embedding, hidden = Reasoner(4, 0.5), torch.nn.Embedding(6, 4), torch.randn(2, 3, 4)
    for parameter in reasoner.parameters():
        parameter.normal_(std=0.5)
    graphs = [DIAMOND_GRAPH, ONE_EDGE_GRAPH]
    encoding = reasoner.encode_graphs(collate_graphs(graphs, TOKEN_IDS, "cpu"), embedding)
    flow = reasoner(encoding, hidden)
    for row, graph in enumerate(graphs):
        for position, state in enumerate(hidden[row]):
            edges, concepts = compute_expected_flow(reasoner, embedding, graph, TOKEN_IDS, state)
            actual_edges = flow.edge_logits[row, position, : len(edges)].sigmoid()
            actual_concepts = flow.concept_probabilities[row, position, : len(concepts)]
            assert actual_edges.tolist() == pytest.approx(edges, abs=1e-5)
            assert actual_concepts.tolist() == pytest.approx(concepts, 1e-4)


@torch.no_grad()
def test_losses_match_equations(make_tiny_settings):
    model, [stage] = build_tiny_model(make_tiny_settings, "multigen", gate_weight=3, edge_weight=5)
    for parameter in model.reasoner.parameters():
        parameter.normal_(std=0.1)
    without_copy = Example(("I keep bees",), "I drink tea", references=("is sweet",))
    rows, token_ids = [*stage.rows, *model.build_rows([without_copy])], model.tables["tokens"]
    embedding = model.writer.model.get_input_embeddings()
    token_losses, gate_loss, edge_loss = [], 0, 0
    for pair, graph, target_concepts in rows:
        copy_ids = {token_ids[concept] for concept in graph.concepts if concept in target_concepts}
        has_copy = bool(copy_ids & set(pair.target))
        for position, state in enumerate(model.writer([pair]).hidden[0]):
            edges, concepts = compute_expected_flow(
                model.reasoner, embedding, graph, token_ids, state
            )
            for relevance, is_on_path in zip(edges, graph.mark_paths(target_concepts), strict=True):
                edge_loss -= math.log(relevance if is_on_path else 1 - relevance)
            if position >= len(pair.source):
                label = pair.target[position - len(pair.source)]
                gate = float(torch.sigmoid(model.reasoner.gate(state))) * has_copy
                node_ids = [token_ids[concept] for concept in graph.concepts]
                copy_probability = dict(zip(node_ids, concepts, strict=True)).get(label, 0)
                word_probability = float((embedding.weight @ state).softmax(0)[label])
                probability = gate * copy_probability + (1 - gate) * word_probability
                token_losses.append(-math.log(probability))
                gate_loss -= math.log(gate if label in copy_ids else 1 - gate)
    expected = [
        sum(token_losses) / len(token_losses),
        gate_loss / (len(rows) * (32 + 8)),
        edge_loss / sum(row.pair.length for row in rows) / 800,
    ]
    assert all(expected)
    assert list(map(float, model.compute_loss_terms(rows))) == pytest.approx(expected, 1e-4)
    expected_total = expected[0] + 3 * expected[1] + 5 * expected[2]
    assert float(model.compute_loss(rows, 0)) == pytest.approx(expected_total, 1e-4)


@torch.no_grad()
def test_rescoring_shifts_probability_to_copyable_concepts(make_tiny_settings):
    model, [stage] = build_tiny_model(make_tiny_settings, "multigen")
    graphs = [stage.rows[0].graph, Subgraph(["bee"], 1, []), Subgraph([], 0, [])]
    hidden, honey_id = torch.randn(3, 1, 32), model.tables["tokens"]["honey"]
    log_probabilities = model.writer.compute_logits(hidden[:, 0]).log_softmax(-1)
    rescored = model.rescore_tokens(model.encode_graphs(graphs), hidden, log_probabilities)
    assert_close(rescored.exp().sum(-1), torch.ones(3))
    assert_close(rescored[1:], log_probabilities[1:])
    assert rescored[0, honey_id] > log_probabilities[0, honey_id]


@torch.no_grad()
def test_source_attention_is_bidirectional(writer):
    pairs = [TokenPair([5, 6, 7], [8, 9, 0]), TokenPair([5, 6, 4], [8, 9, 0])]
    original, changed = writer(pairs).hidden
    assert not torch.allclose(original[0], changed[0], atol=1e-3)


@torch.no_grad()
def test_target_attention_is_causal(writer):
    pairs = [TokenPair([5, 6, 7], [8, 9, 0]), TokenPair([5, 6, 7], [8, 4, 0])]
    original, changed = writer(pairs).hidden
    assert_close(original[:5], changed[:5])
    assert not torch.allclose(original[5], changed[5], atol=1e-3)


def test_target_positions_restart(writer):
    assert writer.get_position_ids(3, 3) == [0, 1, 2, 0, 1, 2]


def test_truncated_target_ends_with_eos(writer):
    target = writer.encode_target("honey " * 20)
    assert len(target) == 8 and target[-1] == writer.eos_id


def test_neighbours_merge_invert_and_drop_relations():
    edges = [
        ("car", "HasA", "wheel"),
        ("car", "Synonym", "auto"),
        ("car", "InstanceOf", "auto"),
        ("car", "HasContext", "road"),
        ("car", "FormOf", "cars"),
        ("car", "IsA", "car"),
        ("car", "IsA", "object"),
        ("car", "IsA", "motor vehicle"),
        ("car", "IsA", "conveyance"),
    ]
    neighbours = subgraphs.build_neighbours(build_graph("edges", edges), lambda name: len(name) < 9)
    is_a_id, part_of_id = RELATION_IDS["isa"], RELATION_IDS["partof"]
    assert neighbours["car"] == {"wheel": part_of_id + 17, "auto": is_a_id}
    assert neighbours["wheel"] == {"car": part_of_id}
    assert neighbours.keys() == {"car", "wheel", "auto"} and subgraphs.RELATION_COUNT == 34


@pytest.fixture
def subgraph(monkeypatch):
    monkeypatch.setattr(subgraphs, "NODES_PER_HOP", 2)
    links = {"s": "abzt", "t": "zs", "a": "sfz", "b": "s", "z": "stag", "f": "ah", "g": "z"}
    neighbours = {concept: dict.fromkeys(names, 0) for concept, names in links.items()}
    return subgraphs.extract_subgraph({"t", "s"}, neighbours)


def test_subgraph_keeps_most_connected_nodes_within_two_hops(subgraph):
    assert subgraph.concepts == list("stzafg")
    edges = [subgraph.concepts[head] + subgraph.concepts[tail] for head, _, tail in subgraph.edges]
    assert edges == ["sz", "tz", "sa", "af", "zg"]


def test_mark_paths_follows_edges_back_to_sources(subgraph):
    assert subgraph.mark_paths({"g"}) == [True, True, False, False, True]


@pytest.mark.parametrize(("target_length", "expected"), [(None, 25), (16, 16)])
def test_target_length_fits_references_by_default(
    make_tiny_settings, tmp_path, target_length, expected
):
    values = make_tiny_settings("multigen", target_length=target_length)
    settings = MultiGenSettings(**{key: value for key, value in values.items() if value})
    examples = tiny_models.create_examples("multigen")
    examples[0].references = ("honey is sweet " * 8,)
    model = archive.create_model(settings)
    [stage] = model.build_stages(TrainingData(examples, [], build_graph("e", tiny_models.EDGES)))
    assert len(stage.rows[0].pair.target) == expected
    archive.save_model(model, tmp_path)
    loaded = archive.load_model(settings, tmp_path)
    loaded.generate_responses(examples[:1])
    assert loaded.writer.settings.target_length == expected
