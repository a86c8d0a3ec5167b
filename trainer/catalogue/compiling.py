"""Compiling a table of ads for one model, into a base or a delta."""

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.segment import NO_VALUE, Ads, Segment
from model_store.catalogue.segment_file import Facts, SegmentFile, write_segment
from model_store.catalogue.values import NEGATIVE_KEYWORDS, fold_column
from model_store.inputs.strings import Strings, take_strings
from model_store.kernels.arrays import Longs, offsets_of
from model_store.kernels.bitmaps import count_words, make_bitmap, ones_by_word
from model_store.model.labels import Labels
from model_store.model.model_file import ModelFile
from model_store.model.settings import Settings
from trainer.catalogue.columns import index_columns
from trainer.catalogue.keywords import compile_keywords
from trainer.catalogue.table import AdTable
from trainer.catalogue.texts import find_renamed, index_texts
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.job import Job
from trainer.runtime.scratch import scratch_folder, writing_scratch
from trainer.runtime.threads import thread_pool


def find_numbers(model: ModelFile, catalogue: Catalogue | None, labels: Strings) -> Longs:
    """Each one's number in the model, or else as a new ad of the catalogue, or else -1."""
    table, n_labels = model.contents.labels, len(labels.offsets) - 1
    if table.strings is None:
        numbers = table.find(Labels(n_labels, labels), np.arange(n_labels))
    else:
        numbers = table.find_spelt(labels)
    if len(table.numbers) < len(table):
        numbers[table.places(numbers) < 0] = -1
    return numbers if catalogue is None else np.maximum(numbers, catalogue.find_new(labels))


def compile_ads(
    model: ModelFile,
    table: AdTable,
    catalogue_id: str,
    threads: int,
    base: tuple[SegmentFile, Longs] | None = None,
) -> Catalogue:
    """The table is in the order of its labels.

    It becomes a delta if there is a `base`, which is a file and a bitmap of its ads that stay.
    """
    below = Catalogue(base[0]) if base else None
    first_new = below.n_numbers if below else len(model.contents.labels)
    numbers = find_numbers(model, below, table.labels)
    n_numbers = first_new + int(np.count_nonzero(numbers < 0))
    numbers[numbers < 0] = np.arange(first_new, n_numbers)
    table, numbers = table.take(np.argsort(numbers)), np.sort(numbers)
    types = {name: column.kind for name, column in table.columns.items()}
    base_id = base[0].file_id if base else None
    facts = Facts(catalogue_id, model.info.model_id, base_id, first_new, n_numbers, types)
    with scratch_folder() as folder, writing_scratch(folder), thread_pool(threads) as pool:
        job = Job(Settings(), ArraysOnDisk(folder), pool, pool)
        segment = _make_segment(model, table, numbers, n_numbers, base and base[0].segment, job)
        if base:
            segment.live[: len(base[1])] |= base[1]
        write_segment(folder / "segment", facts, segment)
        with (folder / "segment").open("rb") as file:
            written = SegmentFile(file)
    return Catalogue(base[0], written) if base else Catalogue(written)


def _make_segment(
    model: ModelFile, table: AdTable, numbers: Longs, n_numbers: int, base: Segment | None, job: Job
) -> Segment:
    bits = make_bitmap(numbers, count_words(n_numbers))
    columns, values = index_columns(table.columns, numbers, len(bits), base)
    negatives = (c for name, c in table.columns.items() if fold_column(name) == NEGATIVE_KEYWORDS)
    keywords = compile_keywords(next(negatives, None), table.n_ads)

    has_text = numbers >= len(model.contents.labels) - model.contents.labels.n_added
    known = np.flatnonzero(~has_text)
    has_text[known] = find_renamed(model.contents, numbers[known], take_strings(table.names, known))
    rows = np.flatnonzero(has_text)
    own = take_strings(table.labels, rows), take_strings(table.names, rows)
    texts = index_texts(model.contents, numbers[rows], *own, job)
    places = np.where(has_text, np.cumsum(has_text) - 1, NO_VALUE).astype(np.uint32)

    before = offsets_of(ones_by_word(bits))[:-1].astype(np.uint32)
    ads = Ads(bits, before, places, columns, keywords)
    return Segment(bits.copy(), table.labels, table.names, values, ads, texts)
