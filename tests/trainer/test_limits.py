"""Sizes that no test can train at."""

import mmap

import numpy as np
import pytest

from model_store.errors import DataError
from model_store.kernels.arrays import SparseRows
from model_store.model.forest import BLOCK_COLUMNS, number_blocks
from model_store.model.settings import Settings
from trainer.prepare.limits import check_limits
from trainer.solving.shards import feature_bands
from trainer.tree.gathering import gather
from trainer.tree.shape import tree_shape


def test_a_hundred_million_labels_are_within_the_limits_and_more_is_refused():
    check_limits(10**9, 10**8, Settings(trees=10))
    with pytest.raises(DataError, match="at most 19 trees"):
        check_limits(10**9, 10**8, Settings(trees=20))
    with pytest.raises(DataError, match="rows and labels together"):
        check_limits(2**31 - 10**8, 10**8, Settings())
    assert feature_bands(2**31 - 1)[-1] == 2**31 - 1


@pytest.mark.parametrize("arity", [2, 16])
@pytest.mark.parametrize("max_leaf", [1, 3, 100, 5000])
def test_most_trees_allowed_keep_a_features_bytes_within_32_bits(max_leaf, arity):
    """On the true shape of a small tree, scaled up, with a weight in every column."""
    n_labels, scale = 10_241, 10_000
    widths = tree_shape(n_labels, max_leaf, arity).widths
    n_blocks = number_blocks(np.append(0, widths.cumsum()))[-1]
    tree_bytes = scale * (2 * widths.sum() + (2 + 39 / BLOCK_COLUMNS) * n_blocks)
    too_many = int(2**32 / tree_bytes) + 1
    with pytest.raises(DataError, match="trees"):
        check_limits(1, scale * n_labels, Settings(trees=too_many, max_leaf=max_leaf))


def test_rows_are_found_past_four_billion_entries(tmp_path):
    start = 2**32 + 5
    with (tmp_path / "holes").open("w+b") as file:
        file.truncate(4 * (start + 2))
        indices = np.frombuffer(mmap.mmap(file.fileno(), 0), np.uint32)
    indices[start:] = 7, 3
    rows = SparseRows(np.array([0, start, start + 2]), indices, indices.view(np.float32))
    local, columns = gather(rows, np.array([1], np.uint32), np.zeros(8, np.uint32), tmp_path)
    assert (columns.tolist(), local.values.view(np.uint32).tolist()) == ([7, 3], [7, 3])
