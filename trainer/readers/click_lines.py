"""Reading a log line by line, for `--score clicks`, `update` and `--per-click`."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from model_store.errors import DataError
from model_store.inputs.fingerprints import NO_WORDS, fingerprint
from model_store.inputs.rows import Rows, as_rows
from model_store.inputs.strings import Strings, take_strings
from model_store.inputs.text import character_kinds
from model_store.kernels.arrays import Bytes, Hashes, Longs, Mask, Reals, rows_of
from model_store.kernels.jit import kernel
from model_store.model.clicks import ClickFacts
from model_store.model.labels import Labels
from model_store.wording import counted
from trainer.readers.click_cells import NO_COLUMN, ClickCells
from trainer.readers.data import Data, GivenData, paths_of, read_options, without_match_types
from trainer.readers.dataset import Dataset, join_chunks, list_labels, spelt_out
from trainer.readers.files import describe_files, stream_files
from trainer.readers.memory import read_memory
from trainer.readers.paths import list_files
from trainer.readers.reading import Reading, Report
from trainer.runtime.progress import Progress, silent

_AT_ONCE = 2**16


class Lines(NamedTuple):
    """Each has one text and one label. They are in the order of the log."""

    texts: Longs  # places among the log's
    labels: Longs
    clicks: Reals
    impressions: Reals | None
    times: Reals | None

    def take(self, which: Longs | Mask) -> "Lines":
        return Lines._make(None if column is None else column[which] for column in self)

    @property
    def trials(self) -> Reals:
        """What the clicks are a share or a rate of: the impressions, or else the clicks."""
        return self.clicks if self.impressions is None else self.impressions

    @property
    def latest(self) -> float | None:
        return None if self.times is None else float(self.times.max())


class Log(NamedTuple):
    lines: Lines
    keys: Hashes  # the fingerprint of each distinct text, ascending
    texts: Strings  # each as it was first written, normalised
    labels: Labels  # which have strings
    has_counts: bool
    has_zones: bool
    is_day_first: bool | None
    origin: Data  # for its name and its report; it has no rows


def read_log(
    given_data: GivenData,
    threads: int,
    progress: Progress = silent,
    others: Collection[Path] = (),
    folder: Path | None = None,
    model: ClickFacts | None = None,
) -> Log:
    """As `read_data`. It may be meant for a `model` that has had other logs."""
    options, report, name = read_options(given_data.reading), Report(), None
    cells = ClickCells(options.time_format, model)
    reading = Reading(options, report, True, threads, progress, folder, cells)
    if (paths := paths_of(given_data)) is None:
        dataset = _read_memory(given_data, cells, report)
    else:
        if given_data.times is not None or given_data.impressions is not None:
            raise DataError("a file holds its own times and impressions; name their columns")
        files = list_files(paths, reading, others)
        chunks = (chunk.dataset for chunk in stream_files(files, reading))
        dataset, name = join_chunks(chunks, folder, keeps_repeats=True), describe_files(files)
    dataset = Dataset(dataset.rows, without_match_types(dataset.label_lists, reading, name))
    origin = Data(join_chunks([]), report, name)
    with origin.naming():
        return _make_log(dataset, cells, origin)


def _make_log(dataset: Dataset, cells: ClickCells, origin: Data) -> Log:
    texts, lists = _as_texts(dataset.rows), spelt_out(dataset.label_lists)
    skipped = origin.report.skipped
    if cells.n_rows != dataset.n_rows and not (cells.times is cells.impressions is None):
        raise DataError("only some of its files have times or impressions; give files of one kind")
    rows, row_keys = rows_of(lists.offsets), _text_keys(texts)
    clicks = np.ones(len(rows)) if lists.weights is None else lists.weights
    times = None if cells.times is None else cells.times[rows]
    lines = Lines(rows, lists.numbers, clicks, cells.impressions, times)
    has_words, is_counted = (row_keys != NO_WORDS)[rows], lines.trials > 0
    article, noun = ("a", "click") if lines.impressions is None else ("an", "impression")
    skipped["lines with no label"] += int((np.diff(lists.offsets) == 0).sum())
    skipped["lines with no text"] += int((~has_words).sum())
    skipped[f"lines with no {noun}"] += int((has_words & ~is_counted).sum())
    if not (is_kept := has_words & is_counted).any():
        raise DataError(f"no line has a text, a label and {article} {noun}")
    lines = lines if is_kept.all() else lines.take(is_kept)
    keys, firsts, places = np.unique(row_keys[lines.texts], return_index=True, return_inverse=True)
    distinct, has_counts = take_strings(texts, lines.texts[firsts]), lists.weights is not None
    lines = lines._replace(texts=places)
    if lines.impressions is not None and not has_counts:
        note = "it has impressions but no clicks, so each line counts as one click"
        origin.report.note(origin.name or "the data", f"{note}; name them with --weight-column")
    return Log(
        lines, keys, distinct, lists.labels, has_counts, cells.has_zones, cells.is_day_first, origin
    )


def _as_texts(rows: Rows) -> Strings:
    if not isinstance(rows, Strings):
        raise DataError("clicks are counted for each text, and these rows are vectors")
    return rows


def _text_keys(texts: Strings) -> Hashes:
    keys = np.empty(len(texts.offsets) - 1, np.uint64)
    for start in range(0, len(keys), _AT_ONCE):  # Ctrl-C is attended to between them
        offsets = np.array(texts.offsets[start : start + _AT_ONCE + 1])
        _fingerprint_all(Strings(offsets, texts.data), character_kinds(), keys[start:])
    return keys


@kernel
def _fingerprint_all(texts: Strings, kinds: Bytes, keys: Hashes) -> None:
    no_room = np.empty(0, np.uint32)
    for i in range(len(texts.offsets) - 1):
        text = texts.data[texts.offsets[i] : texts.offsets[i + 1]]
        keys[i] = fingerprint(text, kinds, no_room)[0]


def _read_memory(given_data: GivenData, cells: ClickCells, report: Report) -> Dataset:
    if given_data.times is None and given_data.impressions is None:
        return read_memory(given_data.data, given_data.labels, given_data.weights)
    rows, names = _as_texts(as_rows(given_data.data)), ("labels", "weights", "times", "impressions")
    n_rows = len(rows.offsets) - 1
    columns = [_by_row(name, getattr(given_data, name), n_rows) for name in names]
    cells.start_file(Path(), "row {}".format)
    try:
        lists = list_labels([cells.add(*row) for row in zip(*columns, strict=False)])
    except DataError as error:
        raise DataError(f"row {cells.n_rows - 1}: {error}") from None
    cells.finish(report)
    return join_chunks([Dataset(rows, lists)], keeps_repeats=True)


def _by_row(name: str, given: Any, n_rows: int) -> Iterator[Any]:
    if given is None:
        return itertools.repeat(NO_COLUMN)
    is_matrix = scipy.sparse.issparse(given) or len(getattr(given, "shape", ())) > 1
    if is_matrix or isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise DataError(f"beside times or impressions, `{name}` must have an item for each text")
    if len(items := list(given)) != n_rows:
        raise DataError(f"the data has {counted(n_rows, 'text')}, but `{name}` for {len(items):,}")
    return iter(items)
