import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trainer.tree.shape import tree_shape


def leaf_sizes(n_labels, max_leaf):
    if n_labels <= max_leaf:
        return [n_labels]
    return leaf_sizes(n_labels - n_labels // 2, max_leaf) + leaf_sizes(n_labels // 2, max_leaf)


@given(st.integers(1, 3000), st.integers(1, 120), st.integers(2, 300))
def test_any_arity_has_the_leaves_of_the_binary_tree(n_labels, max_leaf, arity):
    shape = tree_shape(n_labels, max_leaf, arity)
    order = np.argsort(shape.starts[shape.is_leaf])
    assert shape.widths[shape.is_leaf][order].tolist() == leaf_sizes(n_labels, max_leaf)
    for node in np.flatnonzero(~shape.is_leaf):
        children = slice(*shape.children[node : node + 2])
        assert 2 <= shape.widths[node] <= arity
        assert [*shape.starts[children], shape.stops[node]] == [
            shape.starts[node],
            *shape.stops[children],
        ]


def test_leaves_can_lie_at_different_depths():
    assert tree_shape(201, 100, 2).widths.tolist() == [2, 2, 100, 51, 50]


def test_short_level_is_at_the_top():
    assert tree_shape(12_800, 100, 16).widths.tolist() == [8] + [16] * 8 + [100] * 128
