"""Lines that are dated far ahead of the rest of a log, which would decay all else to nothing."""

from collections.abc import Callable

import numpy as np

from model_store.errors import DataError
from model_store.kernels.arrays import Reals
from model_store.model.click_settings import DAY, spell_time
from trainer.readers.reading import Report

_WEEK, _MONTH, _YEAR = 7 * DAY, 30 * DAY, 365.25 * DAY
_FEW, _VERY_FEW = 1 / 10, 1 / 50  # the lines after a gap, as a share of those before it
_SMALL_NUMBER = 1e8  # of seconds, which is in 1973


def check_timeline(
    times: Reals, since: float | None, place: Callable[[int], str], report: Report
) -> None:
    """A row's time is NaN if it has none. `since` is that of a model's newest line."""
    ordered = np.sort(times[times > (-np.inf if since is None else since)])
    n_lines = len(ordered)
    if n_lines == 0:
        return
    if np.abs(ordered).max() < _SMALL_NUMBER:
        note = f"its times are read as being around {spell_time(ordered[-1], False)[:4]}"
        report.note(place(int(np.nanargmax(times))), f"{note}; a number counts seconds since 1970")
    gaps = np.diff(ordered, prepend=ordered[0] if since is None else since)
    wide, doubt = np.flatnonzero(gaps > 2 * DAY), None
    for first in wide[np.argsort(-gaps[wide], kind="stable")].tolist():
        gap, n_after = gaps[first], n_lines - first
        is_stray = n_after <= _FEW * first and gap > ordered[first - 1] - ordered[0]
        is_fault = gap > 5 * _YEAR and (since is not None or n_after <= first)
        is_fault |= gap > _YEAR and n_after <= _FEW * first
        # The next updates would be left out, too, as being older.
        is_fault |= since is not None and is_stray and gap > _WEEK and n_after <= _VERY_FEW * first
        is_odd = is_stray or (gap > _MONTH and (first == 0 or n_after <= _VERY_FEW * first))
        if is_fault or (is_odd and doubt is None):
            where = place(int(np.argmax(times == ordered[first])))
            doubt = where, _describe(ordered[first], gap, first, n_after)
        if is_fault and doubt:
            cure = "correct or remove it" if first else "correct it, or train a new model"
            raise DataError(f"{doubt[0]}: {doubt[1]}, so all else would decay to nothing; {cure}")
    if doubt:
        report.note(doubt[0], f"{doubt[1]}; check it, since all other clicks are aged by as much")


def _describe(time: float, gap: float, n_before: int, n_after: int) -> str:
    length = f"{gap / _YEAR:.0f} years" if gap > 2 * _YEAR else f"{gap / DAY:.0f} days"
    before = f"all but {n_after - 1:,} of the other lines" if n_after > 1 else "every other line"
    ahead = f"{length} after {before if n_before else 'all that the model has'}"
    return f"its time, {spell_time(time, False)[:10]}, is {ahead}"
