"""A catalogue's file, apart from any model."""

import pytest

from model_store.catalogue.segment_file import SegmentFile
from model_store.errors import CatalogueError
from model_store.model.container import write_container


def test_later_format_asks_for_an_upgrade(tmp_path):
    write_container(tmp_path / "segment", {}, {}, 3)
    with (tmp_path / "segment").open("rb") as file, pytest.raises(CatalogueError, match="upgrade"):
        SegmentFile(file)
