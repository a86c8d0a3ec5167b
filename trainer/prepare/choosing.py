"""Choosing what to learn from, and telling the user of the rest."""

from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

from model_store.inputs.rows import count_rows
from model_store.model.settings import Settings
from trainer.prepare.examples import Examples
from trainer.prepare.folding import fold_labels
from trainer.prepare.limits import check_limits
from trainer.prepare.selection import select_examples
from trainer.readers.data import Data
from trainer.readers.dataset import Dataset
from trainer.readers.label_file import Listed


class Chosen(NamedTuple):
    examples: Examples
    n_skipped: int
    omissions: list[str]
    notes: list[str]


def choose_examples(
    data: Data,
    listed: Listed | None,
    settings: Settings,
    executor: Executor,
    folder: Path | None = None,
) -> Chosen:
    (rows, lists), least = data.dataset, settings.min_label_count
    if settings.fold_labels:
        lists, listed = fold_labels(lists, listed)
    with data.naming():
        examples, skipped, n_rare = select_examples(
            Dataset(rows, lists), listed, settings, executor, folder
        )
        check_limits(count_rows(examples.rows), len(examples.numbers), settings)
    rows_left_out = [f"rows: {skipped}"] * any(skipped)
    rare = [f"labels with under {least:,} rows: {n_rare:,}"] * (n_rare > 0)
    notes = [f"skipped {rows}" for rows in rows_left_out] + _label_file_notes(
        examples, listed, least
    )
    return Chosen(examples, sum(skipped), rows_left_out + data.report.omissions + rare, notes)


def _label_file_notes(examples: Examples, listed: Listed | None, least_count: int) -> list[str]:
    if listed is None:
        return []
    notes = []
    if not examples.is_listed[examples.counts > 0].any():
        notes.append("the label file lists none of the data's labels; they must be spelt the same")
    if least_count == 1 and (n_left := len(listed.labels) - int(examples.is_listed.sum())):
        notes.append(
            f"{n_left:,} listed labels are left out, with no rows and no text to learn from"
        )
    return notes
