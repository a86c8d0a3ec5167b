"""What a line has besides its text and labels, when each line counts: its time and impressions."""

import bisect
import reprlib
from array import array
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from model_store.errors import DataError
from model_store.inputs.rows import is_missing
from model_store.kernels.arrays import Reals
from model_store.model.clicks import ClickFacts
from model_store.wording import counted
from trainer.readers.columns import Columns
from trainer.readers.dataset import RowLabels
from trainer.readers.reading import Report
from trainer.readers.row_labels import listed, row_labels
from trainer.readers.timeline import check_timeline
from trainer.readers.times import TimeColumn
from trainer.readers.weights import DecimalMark, read_weight

_MOST_CLICKS = 1e15  # on one line
NO_COLUMN: Any = object()  # in place of a cell


class ClickCells:
    """The readers give it each row's cells as they go, and name the line if it raises."""

    def __init__(self, time_format: str | None, model: ClickFacts | None = None) -> None:
        """The log may be meant for a `model` that has had others."""
        self._times, self._model, self._impressions = TimeColumn(time_format), model, array("d")
        self._files: list[tuple[int, Path, Callable[[int], str]]] = []
        self._has: tuple[bool, bool] | None = None  # a time, and impressions
        self._count_names: set[str] = set()
        self.n_rows = 0
        self.times: Reals | None = None  # by row, once it is finished
        self.impressions: Reals | None = None  # by pair of a row and a label
        self.has_zones = False
        self.is_day_first: bool | None = None

    def start_file(self, path: Path, place: Callable[[int], str]) -> None:
        """`place` names one of its rows, counted from 0. It is called no later than in `finish`."""
        self._files.append((self.n_rows, path, place))
        self._count_names.clear()

    def check_columns(self, columns: Columns) -> None:
        """Refuse a file in which only some lines have clicks. The others could mean 0 or 1."""
        names = self._count_names
        names.add(columns.weight_name)
        if (
            "" in names
            and len(names) > 1
            and ("clicks" in names or columns.impressions is not None)
        ):
            raise DataError(f"only some lines have `{max(names)}`; give it on all, with 0 for none")

    def add(
        self,
        labels: Any,
        clicks: Any,
        time: Any,
        impressions: Any,
        marks: Sequence[DecimalMark | None] = (None, None),
    ) -> RowLabels:
        """Gives the labels and their clicks. `marks` are those of the clicks and impressions."""
        self.n_rows += 1
        is_plain = type(labels) is str and labels.isascii() and labels.strip()  # as on most lines
        strings = [labels.strip().encode()] if is_plain else row_labels(labels)[0]
        if not strings:  # such as a report's line of totals
            self._times.skip()
            return strings, None
        has = time is not NO_COLUMN, impressions is not NO_COLUMN
        if has != self._has:
            self._settle(has)
        if has[0]:
            self._times.add(time)
        counts = None if clicks is NO_COLUMN else _counts(labels, clicks, "clicks", marks[0])
        if has[1]:
            shown = _counts(labels, impressions, "impressions", marks[1])
            for n_clicks, n_shown in zip(counts or [1.0] * len(shown), shown, strict=True):
                if n_clicks > n_shown:
                    cure = "" if counts else "; name the column of clicks with --weight-column"
                    more = f"more clicks ({n_clicks:,.15g}) than impressions ({n_shown:,.15g})"
                    raise DataError(f"it has {more}{cure}")
            self._impressions.extend(shown)
        return strings, counts

    def finish(self, report: Report) -> None:
        has_times, has_impressions = self._has or (False, False)
        if has_times:
            model = self._model
            found = self._times.finish(self._place, model.is_day_first if model else None)
            self.times, self.has_zones, self.is_day_first = found
            check_timeline(found.seconds, model.latest if model else None, self._place, report)
        if has_impressions:
            self.impressions = np.frombuffer(self._impressions)

    def _settle(self, has: tuple[bool, bool]) -> None:
        for name, now, before in zip(("time", "impressions"), has, self._has or has, strict=True):
            if now != before:
                raise DataError(
                    f"it has {'' if now else 'no '}`{name}`, unlike earlier lines; give it on "
                    f"every line, or give --{name}-column ''"
                )
        self._has = has

    def _place(self, row: int) -> str:
        start, path, place = self._files[bisect.bisect(self._files, row, key=lambda f: f[0]) - 1]
        return f"{path}, {place(row - start)}" if path.name else place(row - start)


def _counts(labels: Any, given: Any, noun: str, mark: DecimalMark | None) -> list[float]:
    """One for each label that is not blank. One number stands for all of them."""
    if isinstance(labels, str) and isinstance(given, str | int | None):
        return [_count(given, noun, mark)]
    labels, counts = listed(labels), [_count(item, noun, mark) for item in listed(given)]
    counts *= len(labels) if len(counts) == 1 else 1
    if len(counts) != len(labels):
        raise DataError(f"it has {counted(len(labels), 'label')}, but {noun} for {len(counts)}")
    return row_labels(labels, counts)[1] or []


def _count(given: Any, noun: str, mark: DecimalMark | None) -> float:
    """An empty cell is 0, as a report or an outer join leaves it."""
    is_empty = not given if isinstance(given, str) else is_missing(given)
    count = 0.0 if is_empty else read_weight(given, mark)
    if count is None or count > _MOST_CLICKS:
        raise DataError(describe_bad_count(noun, given))
    return count


def describe_bad_count(noun: str, given: object) -> str:
    return f"a count of {noun} must be a number from 0 to 10^15, not {reprlib.repr(given)}"
