"""`--holdout`: keeping some of the data out of training, to measure the model on."""

from concurrent.futures import Executor

import numpy as np

from model_store.errors import DataError
from trainer.clicks.rows import split_log
from trainer.prepare.examples import only_rows
from trainer.prepare.row_keys import BLANK, row_keys
from trainer.readers.click_lines import Log
from trainer.readers.dataset import Dataset
from trainer.runtime.randomness import derive_seed


def split_data(
    dataset: Dataset, share: float, seed: int, executor: Executor
) -> tuple[Dataset, Dataset]:
    """The rows to train on, and those that are held out: `share` of the distinct ones.

    Rows with no label or no feature stay with the first, where training skips and counts them.
    """
    keys = row_keys(dataset.rows, derive_seed(seed, "holdout"), executor)
    is_usable = (keys != BLANK) & (np.diff(dataset.label_lists.offsets) > 0)
    distinct = np.unique(keys[is_usable])
    if len(distinct) < 2:
        raise DataError(
            "--holdout needs two or more different rows with labels, and there "
            f"{'is one' if len(distinct) else 'are none'}; give more data, or leave it out"
        )
    n_held = round(share * len(distinct))
    if not 0 < n_held < len(distinct):
        side, cure = ("train", "lower") if n_held else ("measure", "raise")
        raise DataError(
            f"--holdout {share:g} of {len(distinct):,} distinct rows leaves none to {side} on; "
            f"{cure} it"
        )
    is_held = is_usable & (keys < distinct[n_held])
    return only_rows(dataset, ~is_held), only_rows(dataset, is_held)


def split_clicks(log: Log, share: float, seed: int) -> tuple[Log, Log]:
    """The lines to train on, and those that are held out: the latest, if they have times."""
    rest, held = split_log(log, share, derive_seed(seed, "holdout"))
    for part, side, cure in ((rest, "train", "lower"), (held, "measure", "raise")):
        if not part.lines.clicks.any():
            raise DataError(f"--holdout {share:g} leaves no click to {side} on; {cure} it")
    if log.lines.times is not None and log.lines.times.min() < log.lines.times.max():
        taken = len(held.lines.texts) / len(log.lines.texts)
        if not share / 2 <= taken <= 1.5 * share + 1 / len(log.lines.texts):
            note = f"--holdout takes {taken:.0%} of the lines, since equal times stay together"
            log.origin.report.note(log.origin.name or "the data", note)
    return rest, held
