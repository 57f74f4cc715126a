"""MultiGen's graph encoder, reasoning flow and gate (Ji et al., 2020)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn

from inference.architectures.multigen.subgraphs import HOP_COUNT, RELATION_COUNT, Subgraph
from inference.batching import build_mask, pad_rows

LAYER_COUNT = 2


class GraphBatch(NamedTuple):
    """Padded subgraphs. Each has a dummy last node and a dummy edge, so that none is empty."""

    token_ids: Any  # by row and node
    is_source: Any
    is_copyable: Any  # a node that is neither a source nor padding
    heads: Any  # by row and edge; padding is a self-loop on the dummy node
    relations: Any
    tails: Any
    is_edge: Any


def collate_graphs(graphs: Sequence[Subgraph], tokens: dict[str, int], device: Any) -> GraphBatch:
    """`tokens` maps each concept to its token id."""
    token_ids = pad_rows([[*map(tokens.get, graph.concepts), 0] for graph in graphs], device)
    nodes = torch.arange(token_ids.shape[1], device=device)
    is_source = nodes < nodes.new_tensor([[graph.source_count] for graph in graphs])
    is_node = nodes < nodes.new_tensor([[len(graph.concepts)] for graph in graphs])
    heads, relations, tails = (
        pad_rows([[*(edge[column] for edge in g.edges), dummy] for g in graphs], device, dummy)
        for column, dummy in enumerate((len(nodes) - 1, 0, len(nodes) - 1))
    )
    is_edge = nn.functional.pad(build_mask([graph.edges for graph in graphs], device), (0, 1))
    return GraphBatch(token_ids, is_source, is_node & ~is_source, heads, relations, tails, is_edge)


class GraphEncoding(NamedTuple):
    graphs: GraphBatch
    nodes: Any
    relations: Any


class Flow(NamedTuple):
    """The reasoner's outputs, by row and position."""

    edge_logits: Any
    concept_probabilities: Any
    gate_logits: Any


class GraphConvolution(nn.Module):
    """`own` projects a node's state, and `neighbours` the mean of its incoming messages."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.own = nn.Linear(width, width, bias=False)
        self.neighbours = nn.Linear(width, width, bias=False)
        self.relation = nn.Linear(width, width, bias=False)

    def forward(self, nodes: Any, relations: Any, adjacency: Any, incidence: Any) -> Any:
        degrees = adjacency.sum(-1, keepdim=True).clamp(min=1)
        mean = (adjacency @ nodes - incidence @ relations) / degrees
        return torch.relu(self.own(nodes) + self.neighbours(mean)), self.relation(relations)


class Reasoner(nn.Module):
    def __init__(self, width: int, gamma: float) -> None:
        super().__init__()
        self.gamma = gamma
        self.relations = nn.Embedding(RELATION_COUNT, width)
        self.layers = nn.ModuleList(GraphConvolution(width) for _ in range(LAYER_COUNT))
        self.key = nn.Linear(3 * width, width, bias=False)
        self.gate = nn.Linear(width, 1)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.02)  # GPT-2's initialization

    def encode_graphs(self, graphs: GraphBatch, embedding: Any) -> GraphEncoding:
        nodes, relations = embedding(graphs.token_ids), self.relations.weight
        row_count, node_count, _ = nodes.shape
        rows = torch.arange(row_count, device=nodes.device)[:, None]
        # For each node, the count of its edges to each node, and of its edges with each relation.
        adjacency = nodes.new_zeros(row_count, node_count, node_count)
        incidence = nodes.new_zeros(row_count, node_count, RELATION_COUNT)
        weights = graphs.is_edge.to(nodes.dtype)
        for starts, ends in ((graphs.heads, graphs.tails), (graphs.tails, graphs.heads)):
            adjacency.index_put_((rows, starts, ends), weights, accumulate=True)
            incidence.index_put_((rows, starts, graphs.relations), weights, accumulate=True)
        for layer in self.layers:
            nodes, relations = layer(nodes, relations, adjacency, incidence)
        return GraphEncoding(graphs, nodes, relations)

    def forward(self, encoding: GraphEncoding, hidden: Any) -> Flow:
        graphs, nodes, relations = encoding

        def gather_by_edge(values: Any, indices: Any) -> Any:
            return values.gather(-1, indices[:, None].expand(-1, hidden.shape[1], -1))

        # x · W[u; r; v] is split into three sums, so that no key is computed for each edge.
        head_query, relation_query, tail_query = (hidden @ self.key.weight).chunk(3, -1)
        edge_logits = (
            gather_by_edge(head_query @ nodes.mT, graphs.heads)
            + gather_by_edge(relation_query @ relations.T, graphs.relations)
            + gather_by_edge(tail_query @ nodes.mT, graphs.tails)
        )
        # Under mixed precision, scores and the gate need float32: in bfloat16, 1 - gate can be 0.
        edge_logits, gate_logits = edge_logits.float(), self.gate(hidden).squeeze(-1).float()
        scores = graphs.is_source[:, None].expand(-1, hidden.shape[1], -1).float()
        totals, tails = torch.zeros_like(scores), graphs.tails[:, None].expand_as(edge_logits)
        for _ in range(HOP_COUNT):
            messages = self.gamma * gather_by_edge(scores, graphs.heads) + edge_logits.sigmoid()
            zeros = torch.zeros_like(totals)
            scores = zeros.scatter_reduce(-1, tails, messages, "amax", include_self=False)
            totals = totals + scores
        probabilities = totals.masked_fill(~graphs.is_copyable[:, None], -1e9).softmax(-1)
        return Flow(edge_logits, probabilities, gate_logits)


def mix_distributions(words: Any, gate: Any, concepts: Any, concept_token_ids: Any) -> Any:
    """Mix each row's probabilities of `words` and of `concepts` into one over the vocabulary."""
    gate = gate[:, None]
    return (words * (1 - gate)).scatter_add(-1, concept_token_ids, concepts * gate)
