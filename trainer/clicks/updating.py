"""Which lines of a log a model may take in: those that it has not had, and that are of its kind."""

import numpy as np
import xxhash

from model_store.errors import DataError
from model_store.kernels.arrays import Hashes, Reals
from model_store.model.click_settings import DAY, spell_time
from model_store.model.clicks import ClickFacts, Clicks
from model_store.model.contents import Contents
from model_store.wording import counted
from trainer.readers.click_lines import Log

_MOST_DIGESTS = 1024
_FEWEST_FOR_GAP = 100  # with fewer lines, a day without any may be chance


def new_lines(clicks: Clicks, log: Log) -> tuple[Log, list[str]]:
    """The log without the lines that the model has had, and what the user should hear."""
    facts, lines, notes = clicks.facts, log.lines, []
    if facts.latest is not None and lines.times is None:
        raise DataError(
            "the model's log had times, and this has none; name them with --time-column"
        )
    if facts.has_impressions and lines.impressions is None:
        raise DataError(
            "the model's scores are click rates, and this has no impressions; name them with "
            "--impressions-column"
        )
    if lines.impressions is not None and not facts.has_impressions:
        notes.append("its impressions are not used, since the model was trained without any")
        lines = lines._replace(impressions=None).take(lines.clicks > 0)
    if facts.has_counts and not log.has_counts:
        notes.append(
            "each line counts as one click, but the model's log had a column of counts; if this "
            "has one, name it with --weight-column"
        )
    n_lines = len(lines.texts)
    if facts.latest is not None and lines.times is not None:
        if facts.has_zones != log.has_zones:
            which = "the model's" if facts.has_zones else "this"
            notes.append(
                f"time zones are mixed: only {which} log has them, so the other is taken for UTC"
            )
        is_new = lines.times > facts.latest
        notes += _note_gap(facts, lines.times[is_new]) if is_new.all() else []
        lines, latest = lines.take(is_new), spell_time(facts.latest, facts.has_zones)
        reason = (
            f"no newer than the model's latest, at {latest}; if they came late, update an earlier "
            "model with all the logs since"
        )
    else:
        is_repeat = _digest(log._replace(lines=lines))[0] in clicks.history.digests
        lines = lines.take(np.full(n_lines, not is_repeat))
        reason = "just those of a log that the model has had"
    if n_old := n_lines - len(lines.texts):
        notes.append(f"left out {n_old:,} of its {counted(n_lines, 'line')}, as {reason}")
    return log._replace(lines=lines), notes


def _note_gap(facts: ClickFacts, times: Reals) -> list[str]:
    """A day that was skipped cannot be taken in later."""
    if facts.latest is None or len(times) < _FEWEST_FOR_GAP:
        return []
    gaps = np.diff(np.sort(times), prepend=facts.latest)
    if gaps[0] <= max(DAY, 2 * gaps[1:].max()):
        return []
    ends = (spell_time(time, facts.has_zones) for time in (facts.latest, times.min()))
    return [
        f"there are no clicks between {' and '.join(ends)}; if a log is missing, give it together "
        "with this one, since it cannot be added afterwards"
    ]


def with_digest(model: Contents, log: Log) -> Contents:
    """Record the digest of a log that has no times, so that `new_lines` can tell a repeat."""
    assert model.clicks is not None
    if log.lines.times is not None:
        return model
    history = model.clicks.history
    digests = np.append(history.digests, _digest(log))[-_MOST_DIGESTS:]
    return model._replace(clicks=model.clicks._replace(history=history._replace(digests=digests)))


def _digest(log: Log) -> Hashes:
    lines, digest = log.lines, xxhash.xxh3_64()
    assert log.labels.strings is not None
    columns = lines.texts, lines.labels, lines.clicks, lines.trials
    for array in (log.keys, *log.labels.strings, *columns):
        digest.update(np.ascontiguousarray(array).data)
    return np.array([digest.intdigest()], np.uint64)
