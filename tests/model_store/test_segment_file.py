"""A catalogue's file, apart from any model."""

import pytest

from model_store.catalogue.segment import EMPTY
from model_store.catalogue.segment_file import Facts, SegmentFile, write_segment
from model_store.errors import CatalogueError
from model_store.model.container import map_container, write_container

# The format. The code takes these names from fields of named tuples, which must not be renamed.
ARRAYS = """
live:i8 labels.offsets:i8 labels.data:u1 names.offsets:i8 names.data:u1 values.offsets:i8
values.data:u1 ads.bits:i8 ads.before:u4 ads.places:u4 ads.columns.starts:i8 ads.columns.codes:u4
ads.columns.numbers:f8 ads.columns.groups:i8 ads.columns.offsets:i8 ads.columns.holders:u4
ads.columns.marks:i8 ads.columns.parities:i8 ads.keywords.lists:u4 ads.keywords.entries:i8
ads.keywords.kinds:u1 ads.keywords.offsets:i8 ads.keywords.words:i8 texts.numbers:u4
texts.spellings.offsets:i8 texts.spellings.data:u1 texts.texts.offsets:i8 texts.texts.data:u1
texts.vectors.offsets:i8 texts.vectors.indices:u4 texts.vectors.values:f4
texts.words.lexicon.vocabulary.terms:u8 texts.words.lexicon.vocabulary.buckets:u4
texts.words.lexicon.vocabulary.idf:f4 texts.words.lexicon.counts:f4
texts.words.lexicon.spellings.offsets:i8 texts.words.lexicon.spellings.data:u1
texts.words.lexicon.near.buckets:u4 texts.words.lexicon.near.tags:u2
texts.words.lexicon.near.words:u4 texts.words.lexicon.endings:u1 texts.words.postings.offsets:i8
texts.words.postings.ranks:u4 texts.words.postings.places:u4 texts.words.postings.norms:f4
texts.words.labels.offsets:i8 texts.words.labels.words:u4 texts.words.labels.masses:f4
texts.is_novel:u1 texts.labels.values:i1 texts.labels.scales:f4 texts.clusters.starts:i8
texts.clusters.stops:i8 texts.clusters.children:i8 texts.clusters.centres.values:i1
texts.clusters.centres.scales:f4 texts.clusters.places:u4 texts.clusters.positions:u4
"""


def test_arrays_and_facts_keep_their_names(tmp_path):
    write_segment(tmp_path / "segment", Facts("0" * 16, "1" * 16, None, 2, 3, {}), EMPTY)
    with (tmp_path / "segment").open("rb") as file:
        facts, arrays, _ = map_container(file)
    assert [f"{name}:{array.dtype.str[1:]}" for name, array in arrays.items()] == ARRAYS.split()
    assert list(facts) == ["catalogue_id", "model_id", "base", "first_new", "n_numbers", "columns"]


def test_later_format_asks_for_an_upgrade(tmp_path):
    write_container(tmp_path / "segment", {}, {}, 3)
    with (tmp_path / "segment").open("rb") as file, pytest.raises(CatalogueError, match="upgrade"):
        SegmentFile(file)
