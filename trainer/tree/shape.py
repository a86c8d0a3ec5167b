"""The shape of a tree, which follows from the number of labels alone.

Every split is balanced and puts its larger half first. So a node is a span of a list of labels,
and all that clustering chooses is the order of that list.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from model_store.kernels.arrays import Indices, Longs, offsets_of


class Shape(NamedTuple):
    """Nodes in breadth-first order, from the root. Node `i` has labels `starts[i]:stops[i]`."""

    starts: Longs
    stops: Longs
    children: Longs  # node `i` is the parent of nodes `children[i]:children[i + 1]`

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        childless: NDArray[np.bool_] = np.diff(self.children) == 0
        return childless

    @property
    def widths(self) -> Longs:
        """How many classifiers each node has."""
        return np.where(self.is_leaf, self.stops - self.starts, np.diff(self.children))

    def column_bounds(self, node: int) -> Longs:
        """Column `c` of a node stands for its labels `bounds[c]:bounds[c + 1]`."""
        start, stop = self.starts[node], self.stops[node]
        first, last = self.children[node : node + 2]
        if first == last:
            return np.arange(stop - start + 1)
        return np.append(self.starts[first:last] - start, stop - start)


class Order(NamedTuple):
    labels: Indices  # of a span, or of each tree in turn, in the order of the leaves


def halves(span: range) -> tuple[range, range]:
    middle = (len(span) + 1) // 2
    return span[:middle], span[middle:]


def tree_shape(n_labels: int, max_leaf: int, arity: int) -> Shape:
    """The binary tree of Algorithm 2, collapsed to give nodes up to `arity` children."""
    spans, n_children = [range(n_labels)], []
    for span in spans:
        parts = _divide(span, max_leaf, arity) if len(span) > max_leaf else []
        spans.extend(parts)
        n_children.append(len(parts))
    starts, stops = np.array([(span.start, span.stop) for span in spans], np.int64).T
    return Shape(starts.copy(), stops.copy(), 1 + offsets_of(n_children))


def _divide(span: range, max_leaf: int, arity: int) -> list[range]:
    """Halve the largest part until there are enough.

    If the binary levels cannot all be collapsed into full nodes, the root is the narrow one.
    """
    n_parts = 2
    while n_parts * max_leaf < len(span):
        n_parts *= 2
    while n_parts > arity:
        n_parts = -(-n_parts // arity)
    parts = [(-len(span), span.start)]
    while len(parts) < n_parts and -parts[0][0] > max_leaf:
        size, start = heapq.heappop(parts)
        for half in halves(range(start, start - size)):
            heapq.heappush(parts, (-len(half), half.start))
    return [range(start, start - size) for size, start in sorted(parts, key=lambda part: part[1])]
