"""An array-backed concept graph with undirected breadth-first search."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Self

import numpy as np
from numpy.typing import NDArray
lazy from scipy.sparse import coo_array

from analysis.paths import PathFinder

UNREACHABLE = -1
SEARCH_BATCH_SIZE = 64  # one search per bit of a uint64

NodeSet = Sequence[int]
PathQuery = tuple[NodeSet, NodeSet]  # sources and targets
Frontier = NDArray[np.uint64]  # shape (nodes,): a bit mask of the searches that are at each node


@dataclass
class ConceptGraph:
    """Nodes are indices into `names`. Several may share a name, as the senses of a word do."""

    names: list[str]
    relations: list[str]
    edges: NDArray[np.int32]  # shape (edges, 3): head node, relation index, tail node

    def save(self, file: IO[bytes]) -> None:
        """Write the graph to `file` in NumPy's .npz format."""
        names = np.frombuffer("\n".join(self.names).encode(), np.uint8)
        relations = np.frombuffer("\n".join(self.relations).encode(), np.uint8)
        np.savez(file, names=names, relations=relations, edges=self.edges)

    @classmethod
    def load(cls, file: IO[bytes]) -> Self:
        with np.load(file, allow_pickle=False) as archive:
            names, relations = (archive[key].tobytes().decode() for key in ("names", "relations"))
            return cls(names.split("\n"), relations.split("\n"), archive["edges"])

    def find_nodes(self, names: Collection[str]) -> dict[str, list[int]]:
        """Return the nodes of each of `names` that occurs in the graph."""
        nodes_by_name = defaultdict(list)
        for node, name in enumerate(self.names):
            if name in names:
                nodes_by_name[name].append(node)
        return dict(nodes_by_name)

    @cached_property
    def adjacency(self) -> Any:
        """The symmetric Boolean adjacency matrix, in CSR format. Self-loops leave no row empty."""
        (heads, _, tails), nodes = self.edges.T, np.arange(len(self.names), dtype=np.int32)
        rows, columns = np.concatenate([heads, tails, nodes]), np.concatenate([tails, heads, nodes])
        shape = (len(self.names), len(self.names))
        return coo_array((np.ones(len(rows), bool), (rows, columns)), shape).tocsr()

    def iterate_frontiers(self, source_sets: Sequence[NodeSet]) -> Iterator[Frontier]:
        """Run up to 64 breadth-first searches together.

        In frontier `k`, a node has bit `i` set if it is exactly `k` hops from `source_sets[i]`.
        """
        frontier = np.zeros(len(self.names), np.uint64)
        for bit, sources in enumerate(source_sets):
            frontier[list(sources)] |= np.uint64(1 << bit)
        visited = frontier.copy()
        while frontier.any():
            yield frontier
            edge_masks = frontier.take(self.adjacency.indices)
            frontier = np.bitwise_or.reduceat(edge_masks, self.adjacency.indptr[:-1]) & ~visited
            visited |= frontier

    def compute_distances(self, node_sets: Sequence[NodeSet], max_hops: int) -> NDArray[np.int16]:
        """Return the minimum hop count between every two of the non-empty `node_sets`.

        The shape is (sets, sets), with `UNREACHABLE` beyond `max_hops`.
        """
        nodes, offsets = np.concatenate(node_sets), np.cumsum([0, *map(len, node_sets)][:-1])
        distances = np.full((len(node_sets), len(node_sets)), UNREACHABLE, np.int16)
        for start in range(0, len(node_sets), SEARCH_BATCH_SIZE):
            block = distances[start : start + SEARCH_BATCH_SIZE]
            bits = np.arange(len(block), dtype=np.uint64)[:, None]
            frontiers = self.iterate_frontiers(node_sets[start : start + SEARCH_BATCH_SIZE])
            for hop_count, frontier in zip(range(max_hops + 1), frontiers, strict=False):
                is_reached = np.bitwise_or.reduceat(frontier[nodes], offsets) >> bits & 1 == 1
                block[is_reached & (block == UNREACHABLE)] = hop_count
                if (block != UNREACHABLE).all():
                    break
        return distances

    def find_shortest_paths(self, queries: Sequence[PathQuery], max_hops: int) -> list[list[int]]:
        """Return a shortest path for each (sources, targets) query, or [] beyond `max_hops`."""
        finder = PathFinder(self.adjacency)
        return [
            finder.find_path(set(sources), set(targets), max_hops) for sources, targets in queries
        ]
