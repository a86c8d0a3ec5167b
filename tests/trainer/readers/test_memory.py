import numpy as np
import pytest

from model_store.errors import DataError
from trainer.readers.click_lines import read_log
from trainer.readers.data import GivenData
from trainer.readers.memory import read_memory


@pytest.mark.parametrize("lists", [[[2]] * 2**16 + [[0, 1]], [[0, 1]] * 2**16 + [[2]]], ids=len)
def test_lists_of_0_and_1_are_labels_if_any_other_row_shows_it(lists):
    offsets, numbers, labels, _ = read_memory(["a"] * len(lists), iter(lists)).label_lists
    assert (len(offsets), list(labels)) == (2**16 + 2, ["0", "1", "2"])
    assert numbers.tolist() == [label for row in lists for label in row]


def test_lists_of_only_0_and_1_are_ambiguous():
    with pytest.raises(DataError, match="0/1 matrix"):
        read_memory(["a", "b"], [[0, 1], (1, 1)])


@pytest.mark.parametrize("more", [{}, {"times": [1.7e9, 1.7e9]}, {"impressions": [5, 5]}], ids=str)
def test_log_of_vectors_is_refused_for_being_vectors(more):
    with pytest.raises(DataError, match="these rows are vectors"):
        read_log(GivenData(np.eye(2), [["a"], ["b"]], None, {}, **more), threads=1)
