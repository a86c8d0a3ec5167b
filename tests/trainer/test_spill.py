import errno
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from model_store.errors import ModelError
from model_store.inputs.strings import pack_strings, string_at
from trainer.runtime import spill


@given(st.lists(st.lists(st.binary(max_size=9), max_size=5), min_size=1, max_size=6))
def test_parts_join_alike_in_memory_and_on_disk(tmp_path_factory, parts):
    strings = [string for part in parts for string in part]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spill, "_MOST_IN_MEMORY", 20)
        patch.setattr(spill, "_MOST_FOR_A_WHILE", 20)
        for folder in (None, tmp_path_factory.getbasetemp()):
            joined = spill.join_parts(map(pack_strings, parts), folder)
            assert [string_at(joined, i) for i in range(len(joined.offsets) - 1)] == strings
            assert spill._is_mapped(joined.data) == bool(folder and len(joined.data) > 20)


def test_large_arrays_are_mapped_and_leave_no_name(tmp_path, monkeypatch):
    monkeypatch.setattr(spill, "_MOST_FOR_A_WHILE", 2**24)
    large = np.arange(3_000_000)
    mapped, room = spill.spilled(large, tmp_path), spill.empty_array(len(large), "i8", tmp_path)
    room[:] = large
    assert (mapped == room).all()
    assert [spill._is_mapped(array) for array in (large, mapped, room)] == [False, True, True]
    assert spill.spilled(mapped, tmp_path) is mapped
    assert list(tmp_path.iterdir()) == []


def test_full_disk_is_an_error_before_a_page_is_touched(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", refuse)
    with pytest.raises(ModelError, match="No space left"):
        spill.empty_array(spill._share_of_memory() + 1, "u1", tmp_path)
