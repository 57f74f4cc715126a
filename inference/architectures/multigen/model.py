"""MultiGen's losses and generation, as OTTers used it: on the graph around the two topics."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import torch

from analysis.graphs import ConceptGraph
from analysis.words import extract_concepts
from core.exceptions import UserError
from inference.architectures.base import Stage, TrainableModel, TrainingData
from inference.architectures.multigen import subgraphs
from inference.architectures.multigen.reasoner import Reasoner, collate_graphs, mix_distributions
from inference.architectures.multigen.subgraphs import Subgraph
from inference.architectures.writer import IGNORE_INDEX, TokenPair, Writer
from inference.batching import map_batches, pad_rows
from inference.completions import Completion
from inference.examples import Example

MIN_PROBABILITY = 1e-5
REPORTED_CONCEPT_COUNT = 5
MIN_TARGET_LENGTH = 16  # the paper's value
FITTED_REFERENCE_SHARE = 0.99


class Row(NamedTuple):
    pair: TokenPair
    graph: Subgraph
    target_concepts: frozenset[str]  # the reference's concepts, without the sources

    def mark_target_nodes(self) -> list[bool]:
        return [concept in self.target_concepts for concept in self.graph.concepts]


class MultiGenModel(TrainableModel):
    """`tables` holds the concepts' `tokens` and `neighbours`, and the `allowed` concepts.

    It also holds `fitted_settings`, the values that training chose for settings of "auto".
    """

    def __init__(self, settings: Any, components: dict[str, Any]) -> None:
        super().__init__(settings, components)
        self.fits_target_length = settings.target_length == "auto"
        if self.fits_target_length:
            self.settings = settings.model_copy(update={"target_length": MIN_TARGET_LENGTH})
        self.writer = Writer(components["decoder"], self.settings, is_prefix_lm=True)
        self.reasoner = Reasoner(self.writer.model.config.hidden_size, settings.gamma)

    def fit_target_length(self, examples: list[Example]) -> int:
        """Return a length, with EOS, that holds `FITTED_REFERENCE_SHARE` of the references."""
        texts = (text for example in examples for text in example.references)
        lengths = sorted(len(self.writer.encode_turns([text])) for text in texts)
        length = lengths[math.ceil(FITTED_REFERENCE_SHARE * len(lengths)) - 1]
        window = getattr(self.writer.model.config, "max_position_embeddings", None) or 10**9
        return min(max(length, MIN_TARGET_LENGTH), window - self.settings.source_length)

    def apply_fitted_settings(self) -> None:
        if self.fits_target_length:
            fitted = self.settings.model_copy(update=self.tables["fitted_settings"])
            self.settings = self.writer.settings = fitted

    def find_concepts(self, *texts: str) -> frozenset[str]:
        concepts = (concept for text in texts for concept in extract_concepts(text))
        return frozenset(concept for concept in concepts if concept in self.tables["tokens"])

    def build_tables(self, examples: list[Example], graph: ConceptGraph | None) -> None:
        """Without `graph`, keep the neighbours of the model that this one continues."""
        if graph:
            encode = self.writer.encode_text
            neighbours = subgraphs.build_neighbours(graph, lambda word: len(encode(word)) == 1)
            tokens = {concept: encode(concept)[0] for concept in neighbours}
            self.tables = {"neighbours": neighbours, "tokens": tokens}
        texts = [text for e in examples for text in (e.last_turn, e.target, *e.references)]
        self.tables["allowed"] = sorted(self.find_concepts(*texts))
        if not self.tables["allowed"]:
            raise UserError(
                "No word of the data is a concept of the graph. MultiGen reads only English "
                "concepts of one token that are joined by ConceptNet's relations, such as IsA."
            )

    def extract_subgraphs(self, examples: Sequence[Example]) -> list[Subgraph]:
        allowed = set(self.tables["allowed"])
        neighbours = {
            concept: {name: relation for name, relation in relations.items() if name in allowed}
            for concept, relations in self.tables["neighbours"].items()
        }
        sources = (self.find_concepts(example.last_turn, example.target) for example in examples)
        return [subgraphs.extract_subgraph(concepts, neighbours) for concepts in sources]

    def encode_source(self, example: Example) -> tuple[list[int], bool]:
        """Return the first tokens of the two topics, and whether any were cut."""
        source = self.writer.encode_turns([example.last_turn, example.target])
        return source[: self.settings.source_length], len(source) > self.settings.source_length

    def build_rows(self, examples: Sequence[Example]) -> list[Row]:
        rows = []
        for example, graph in zip(examples, self.extract_subgraphs(examples), strict=True):
            source_concepts = set(graph.concepts[: graph.source_count])
            for text in example.references:
                pair = TokenPair(self.encode_source(example)[0], self.writer.encode_target(text))
                rows.append(Row(pair, graph, self.find_concepts(text) - source_concepts))
        return rows

    def build_stages(self, data: TrainingData) -> list[Stage]:
        self.build_tables([*data.train, *data.dev], data.graph)
        self.tables["fitted_settings"] = (
            {"target_length": self.fit_target_length(data.train)} if self.fits_target_length else {}
        )
        self.apply_fitted_settings()
        rows = self.build_rows(data.train)
        lengths = [row.pair.length for row in rows]
        stage = self.build_writer_stage(self, rows, lengths, self.compute_loss)
        stage.metric = self.build_bleu_metric(data.dev)
        return [stage]

    def encode_graphs(self, graphs: Sequence[Subgraph]) -> Any:
        batch = collate_graphs(graphs, self.tables["tokens"], self.writer.device)
        return self.reasoner.encode_graphs(batch, self.writer.model.get_input_embeddings())

    def compute_loss_terms(self, rows: Sequence[Row]) -> tuple[Any, Any, Any]:
        """Return the token loss, the gate loss and the edge loss."""
        hidden, mask, labels = self.writer([row.pair for row in rows])
        encoding, device = self.encode_graphs([row.graph for row in rows]), self.writer.device
        edge_logits, concept_probabilities, gate_logits = self.reasoner(encoding, hidden)
        graphs, is_target = encoding.graphs, labels != IGNORE_INDEX

        target_nodes = pad_rows([[*row.mark_target_nodes(), 0] for row in rows], device).bool()
        is_copy = ((labels[..., None] == graphs.token_ids[:, None]) & target_nodes[:, None]).any(-1)
        has_copy = is_copy.any(-1, keepdim=True)
        probabilities = mix_distributions(
            self.writer.compute_logits(hidden[is_target]).float().softmax(-1),
            (gate_logits.sigmoid() * has_copy)[is_target],
            concept_probabilities[is_target],
            graphs.token_ids[is_target.nonzero()[:, 0]],
        ).gather(-1, labels[is_target][:, None])

        paths = pad_rows([[*row.graph.mark_paths(row.target_concepts), 0] for row in rows], device)
        edge_labels = paths[:, None].expand_as(edge_logits).float()
        binary_loss = torch.nn.BCEWithLogitsLoss(reduction="none")
        edge_losses = binary_loss(edge_logits, edge_labels)
        gate_losses = binary_loss(gate_logits, is_copy.float())
        # The paper's weights assume divisors that count padding: to the full length for the gate,
        # and to MAX_EDGES for the mean over positions.
        position_count = len(rows) * (self.settings.source_length + self.settings.target_length)
        return (
            -probabilities.clamp(min=MIN_PROBABILITY).log().mean(),
            gate_losses[is_target & has_copy].sum() / position_count,
            (edge_losses * graphs.is_edge[:, None]).sum(-1)[mask].mean() / subgraphs.MAX_EDGES,
        )

    def compute_loss(self, rows: Sequence[Row], step: int) -> Any:
        tokens, gate, edges = self.compute_loss_terms(rows)
        return tokens + self.settings.gate_weight * gate + self.settings.edge_weight * edges

    def rescore_tokens(self, encoding: Any, hidden: Any, log_probabilities: Any) -> Any:
        """Mix the concept distribution into the writer's `log_probabilities`, for each beam."""
        flow, graphs = self.reasoner(encoding, hidden), encoding.graphs
        gate = flow.gate_logits.sigmoid() * graphs.is_copyable.any(-1, keepdim=True)
        concepts = flow.concept_probabilities.flatten(0, 1)
        token_ids = graphs.token_ids.repeat_interleave(hidden.shape[1], 0)
        return mix_distributions(log_probabilities.exp(), gate.flatten(), concepts, token_ids).log()

    def generate_responses(self, examples: Sequence[Example], **options: Any) -> list[Completion]:
        self.apply_fitted_settings()
        inputs = zip(examples, self.extract_subgraphs(examples), strict=True)
        return map_batches(self.generate_batch, inputs)

    def generate_batch(self, inputs: Sequence[tuple[Example, Subgraph]]) -> list[Completion]:
        examples, graphs = zip(*inputs, strict=True)
        sources, truncation_flags = zip(*map(self.encode_source, examples), strict=True)
        encoding = self.encode_graphs(graphs)
        targets = self.writer.generate_targets(sources, partial(self.rescore_tokens, encoding))
        hidden, _, labels = self.writer(list(map(TokenPair, sources, targets, strict=True)))
        flow = self.reasoner(encoding, hidden)
        gate = flow.gate_logits.sigmoid() * (labels != IGNORE_INDEX)
        weights = (flow.concept_probabilities * gate[..., None]).sum(1)
        details = map(self.describe_concepts, graphs, targets, weights, strict=True)
        texts = map(self.writer.decode_text, targets)
        return list(map(Completion, texts, truncation_flags, details, strict=True))

    def describe_concepts(self, graph: Subgraph, target: list[int], weights: Any) -> dict[str, Any]:
        """Return a response's details. `weights` is each node's total copy probability."""
        copyable = graph.concepts[graph.source_count :]
        order = torch.argsort(-weights[graph.source_count : len(graph.concepts)], stable=True)
        return {
            "topic_concepts": graph.concepts[: graph.source_count],
            "favoured_concepts": [copyable[i] for i in order[:REPORTED_CONCEPT_COUNT].tolist()],
            "used_concepts": [name for name in copyable if self.tables["tokens"][name] in target],
        }
