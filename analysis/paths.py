"""Shortest paths between two sets of nodes, by bidirectional breadth-first search."""

from functools import lru_cache
from typing import Any


class PathFinder:
    def __init__(self, adjacency: Any) -> None:
        """`adjacency` is a symmetric matrix in CSR format."""
        offsets, indices = adjacency.indptr, adjacency.indices

        @lru_cache(maxsize=2**16)
        def get_neighbours(node: int) -> set[int]:
            return set(indices[offsets[node] : offsets[node + 1]].tolist())

        self.get_neighbours = get_neighbours

    def expand_layer(self, layer: set[int], within: set[int] | None = None) -> set[int]:
        """Return the neighbours of the nodes of `layer`, or only those that are `within`."""
        rows = map(self.get_neighbours, layer)
        return set().union(*(rows if within is None else map(within.intersection, rows)))

    def find_path(self, sources: set[int], targets: set[int], max_hops: int) -> list[int]:
        """Return a shortest path, or [] beyond `max_hops`. Ties go to the lowest node, from the
        path's end to its start."""
        forward, backward = [sources], [targets]  # the nodes at each distance
        while not (meeting := forward[-1] & backward[-1]):
            near, far = sorted([forward, backward], key=lambda layers: len(layers[-1]))
            if not near[-1] or len(forward) + len(backward) - 2 >= max_hops:
                return []
            # The last layer would be the largest, and only its part in `far` is needed.
            last_layer = self.expand_layer(near[-1], within=far[-1])
            near.append(last_layer or self.expand_layer(near[-1]).difference(*near[-2:]))
        forward[-1] = meeting
        for layer in reversed(backward[:-1]):
            forward.append(self.expand_layer(forward[-1], within=layer))
        path = [min(forward.pop())]
        for layer in reversed(forward):
            path.append(min(self.get_neighbours(path[-1]) & layer))
        return path[::-1]
