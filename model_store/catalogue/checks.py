"""Checking every offset that a kernel follows in a segment."""

import itertools
from collections.abc import Mapping

import numpy as np

from model_store.catalogue.segment import (
    EXACT,
    NO_VALUE,
    Ads,
    Columns,
    Keywords,
    Segment,
    Texts,
    rows_in,
)
from model_store.catalogue.values import ColumnType
from model_store.inputs.strings import Strings
from model_store.kernels.arrays import Indices, Longs, offsets_of
from model_store.kernels.bitmaps import are_in, count_words, ones_by_word
from model_store.model.checks.arrays import are_offsets, ascends_below, check_strings, need
from model_store.model.checks.sources import check_nearest, check_own_words


def check_segment(
    segment: Segment, first_new: int, n_numbers: int, types: Mapping[str, ColumnType]
) -> None:
    live, labels, names, values, ads, texts = segment
    n_rows = len(ads.places)
    need(first_new <= n_numbers <= first_new + n_rows, "numbers")
    for bits in (live, ads.bits):
        need(len(bits) == count_words(n_numbers) and bits[-1] >> n_numbers % 64 == 0, "bitmaps")
    before = offsets_of(ones_by_word(ads.bits))
    need(before[-1] == n_rows and np.array_equal(before[:-1], ads.before), "bitmaps")
    _check_strings(labels, n_rows, "label")
    _check_strings(names, n_rows, "name")
    need(_are_offsets(values.offsets, len(ads.columns.numbers), len(values.data)), "values")
    _check_columns(ads, n_numbers, len(types))
    _check_values(values, ads.columns, list(types.values()))
    _check_keywords(ads.keywords, n_rows)
    if len(texts.numbers):
        _check_texts(texts, n_numbers)
    _check_places(ads, texts.numbers.astype(np.int64))


def _check_places(ads: Ads, numbers: Longs) -> None:
    """The ads that have texts, and no others, point to them."""
    need(are_in(ads.bits, numbers).all(), "texts")
    need(np.count_nonzero(ads.places != NO_VALUE) == len(numbers), "texts")
    need(np.array_equal(ads.places[rows_in(ads, numbers)], np.arange(len(numbers))), "texts")


def _check_columns(ads: Ads, n_numbers: int, n_columns: int) -> None:
    starts, codes, numbers, groups, offsets, holders, marks, parities = ads.columns
    n_values, n_rows = len(numbers), len(ads.places)
    need(_are_offsets(starts, 2 * n_columns, n_values) and len(groups) == n_values, "columns")
    need(len(codes) == n_columns * n_rows and np.isfinite(numbers).all(), "columns")
    for i, own in enumerate(codes.reshape(n_columns, n_rows)):
        need(_are_within(own, starts[2 * i], starts[2 * i + 1]), "columns")
    need(_are_offsets(offsets, n_values, len(holders)), "holders")
    need(holders.max(initial=0) < n_numbers, "holders")
    need(ascends_below(marks, len(holders) + 1) and (marks >= 0).all(), "marks")
    need(len(parities) == len(marks) * len(ads.bits), "marks")


def _check_values(values: Strings, columns: Columns, types: list[ColumnType]) -> None:
    for kind, (start, stop) in zip(types, itertools.pairwise(columns.starts[::2]), strict=True):
        offsets = values.offsets[start : stop + 1]
        if kind in ("number", "boolean"):
            need((np.diff(offsets) == 8).all(), "values")
        else:
            own = Strings(offsets - offsets[0], values.data[offsets[0] : offsets[-1]])
            _check_strings(own, stop - start, "value")


def _check_keywords(keywords: Keywords, n_rows: int) -> None:
    lists, entries, kinds, offsets, words = keywords
    need(len(lists) == n_rows and _are_within(lists, 0, len(entries) - 1), "negative keywords")
    need(_are_offsets(entries, len(entries) - 1, len(kinds)), "negative keywords")
    need(_are_offsets(offsets, len(kinds), len(words)), "negative keywords")
    need((kinds <= EXACT).all(), "negative keywords")


def _check_texts(texts: Texts, n_numbers: int) -> None:
    n_texts, vectors = len(texts.numbers), texts.vectors
    need(ascends_below(texts.numbers, n_numbers), "texts")
    check_strings(texts.spellings, 2 * n_texts, "text")
    need(are_offsets(texts.texts.offsets, n_texts, len(texts.texts.data)), "texts")
    need(are_offsets(vectors.offsets, n_texts, len(vectors.indices)), "texts")
    need(len(vectors.values) == len(vectors.indices) and (abs(vectors.values) < 2).all(), "texts")
    check_own_words(texts.words, n_texts)
    need(len(texts.is_novel) == len(texts.words.lexicon.counts), "lexicon")
    if len(texts.labels.scales):
        check_nearest(texts.labels, texts.clusters, n_texts)


def _check_strings(strings: Strings, count: int, part: str) -> None:
    need(_are_offsets(strings.offsets, count, len(strings.data)), f"{part} offsets")
    if count:
        check_strings(strings, count, part)


def _are_offsets(offsets: Longs, n_pieces: int, end: int) -> bool:
    """Unlike a model, a segment may have none of a thing."""
    return are_offsets(offsets, n_pieces, end) if n_pieces else offsets.tolist() == [0] == [end]


def _are_within(codes: Indices, start: int, stop: int) -> bool:
    return bool((((codes >= start) & (codes < stop)) | (codes == NO_VALUE)).all())
