"""The DATA of `train`, `evaluate` and `predict`: files, or rows and labels in memory."""

import contextlib
import os
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from model_store.errors import DataError, DataWarning, OptionError
from model_store.inputs.layouts import as_sparse
from model_store.inputs.rows import Rows, Vectors
from model_store.model.model_file import ModelInfo
from model_store.options import parse_options
from trainer.readers.dataset import Dataset, LabelLists, join_label_lists
from trainer.readers.files import describe_files, read_files
from trainer.readers.match_types import note_match_types, strip_match_types
from trainer.readers.memory import read_memory
from trainer.readers.options import ReadOptions
from trainer.readers.paths import list_files
from trainer.readers.reading import Reading, Report
from trainer.runtime.progress import Progress, silent
from trainer.runtime.sparse import only_entries


class GivenData(NamedTuple):
    """Files or rows in memory, as a caller gave them, and the options to read them with."""

    data: Any
    labels: Any
    weights: Any
    reading: dict[str, Any]
    times: Any = None  # these two go with rows in memory, where each line counts
    impressions: Any = None


class Data(NamedTuple):
    dataset: Dataset
    report: Report
    name: str | None  # of its files

    def placed(self, message: str) -> str:
        return message if self.name is None else f"{self.name}: {message}"

    @contextlib.contextmanager
    def naming(self) -> Iterator[None]:
        """Start a `DataError` with the files' name, and end it with any notes on them."""
        try:
            yield
        except DataError as error:
            message = "; note: ".join([self.placed(str(error)), *self.report.notes])
            raise DataError(message) from None

    def warn(self) -> None:
        for note in self.report.notes:
            warnings.warn(note, DataWarning, stacklevel=3)


def read_options(given: dict[str, Any]) -> ReadOptions:
    plain = {n: os.fspath(v) if isinstance(v, os.PathLike) else v for n, v in given.items()}
    if isinstance(plain.get("text_column"), str):
        plain["text_column"] = [plain["text_column"]]
    if isinstance(plain.get("sheet"), int):
        plain["sheet"] = str(plain["sheet"])
    if isinstance(grades := plain.get("grades"), Mapping):
        plain["grades"] = ",".join(f"{name}={weight}" for name, weight in grades.items())
    return parse_options(plain, ReadOptions)


def read_data(
    given_data: GivenData,
    threads: int,
    progress: Progress = silent,
    others: Collection[Path] = (),
    folder: Path | None = None,
) -> Data:
    """`others` are files that are not data, though they may lie in a folder of it."""
    options, name = read_options(given_data.reading), None
    reading = Reading(options, Report(), True, threads, progress, folder)
    if (paths := paths_of(given_data)) is None:
        rows, lists = read_memory(given_data.data, given_data.labels, given_data.weights)
    else:
        files = list_files(paths, reading, others)
        (rows, lists), name = read_files(files, reading), describe_files(files)
    lists = without_match_types(lists, reading, name)
    if lists.weights is not None and not (is_kept := lists.weights > 0).all():
        reading.report.skipped["pairs of weight 0"] += int((~is_kept).sum())
        lists = lists.only(is_kept)
    return Data(Dataset(rows, lists), reading.report, name)


def without_match_types(lists: LabelLists, reading: Reading, name: str | None) -> LabelLists:
    """If the options ask for that. Where each line counts, a row's labels stay in their order."""
    if not reading.options.strip_match_types:
        note_match_types(lists.labels, name or "the data", reading.report)
        return lists
    labels, places = strip_match_types(lists.labels)
    lists = lists._replace(numbers=places[lists.numbers], labels=labels)
    return lists if reading.clicks else join_label_lists([lists])


def refuse_overwriting(
    out: Path, given: Sequence[Path], reading: dict[str, Any], flag: str = "--out"
) -> None:
    """`given` are files and folders that will be read."""
    options = read_options(reading)
    paths = [*given, *([] if options.y is None else [Path(options.y)])]
    for file in list_files(paths, Reading(options, Report())):
        if out.exists() and file.exists() and out.samefile(file):
            raise OptionError(f"{out}: {flag} would overwrite the data; name another file")


def within_width(rows: Rows, model: ModelInfo, report: Report, name: object) -> Rows:
    """A file that states no width may have features that training never saw, past the model's."""
    width = model.n_features
    if model.input != "vector":
        return rows
    if not isinstance(rows, Vectors):
        if name is not None:
            cure = "name a column of vectors with --vector-column"
            raise DataError(f"the model was trained on vectors, and this is text; {cure}")
        return rows
    if rows.exact_width or rows.width <= width:
        return rows
    report.note(
        name,
        f"features past the model's {width:,} are ignored; check that this file and the training "
        "data both number them from 0, or both from 1",
    )
    entries = as_sparse(rows.rows, rows.width)
    return replace(
        rows, rows=only_entries(entries, entries.indices < np.uint32(width)), width=width
    )


def paths_of(given_data: GivenData) -> list[Path] | None:
    """None for rows in memory."""
    data, labels, weights, *_ = given_data
    if isinstance(data, str | os.PathLike):
        if labels is not None or weights is not None:
            raise DataError(
                "a file holds its own labels and weights; with those, give a list of texts, and "
                "for a matrix's file of labels, `y`"
            )
        return [Path(data)]
    if labels is not None:
        return None
    if isinstance(data, list | tuple) and data and weights is None:
        are_paths = all(isinstance(item, str | os.PathLike) for item in data)
        if are_paths and (not isinstance(data[0], str) or os.path.exists(data[0])):  # noqa: PTH110
            return list(map(Path, data))
    raise DataError("give the rows' labels too, or the paths of files that are there and have both")
