"""Warnings about the parts of a click log that were not used."""

from model_store.wording import counted
from trainer.clicks.memory import Remembered
from trainer.readers.columns import flag_for
from trainer.readers.reading import Report


def note_crowding(remembered: Remembered) -> list[str]:
    """The pairs for which the click memory had no room."""
    note = "pairs that had too few clicks for a place in the memory, which --max-pairs bounds"
    return [f"{note}: {remembered.n_crowded_out:,}"] * (remembered.n_crowded_out > 0)


def note_left_out(report: Report) -> list[str]:
    """The columns and lines that were left out of a log whose clicks are counted."""
    notes = [
        f"the column {name[:40]!r} is not used; to use it, give {flag_for(name)} {name[:40]!r}"
        for name in report.unused
    ]
    n_blank = report.skipped["lines with no text"]
    return notes + [f"skipped lines with no text: {n_blank:,}"] * (n_blank > 0)


def note_unused_clicks(report: Report) -> list[str]:
    """Signs that data which was read for relevance was meant for `--score clicks`."""
    unused = [f"its {counted(report.n_repeats, 'repeated line')}"] * (report.n_repeats > 0)
    unused += [f"its column {name[:40]!r}" for name in report.unused]
    note = f"not used: {' and '.join(unused)}; to learn which labels get the clicks, give"
    return [f"{note} --score clicks"] * bool(unused)
