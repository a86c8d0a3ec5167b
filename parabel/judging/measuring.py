"""The figures that `evaluate` gives for one model."""

import itertools
from unicodedata import normalize

import numpy as np
from msgspec.structs import replace

from parabel.judging.breakdown import new_labels
from parabel.judging.judge import Judge
from parabel.judging.thresholds import try_thresholds
from parabel.options import MetricOptions
from service.engine.options import SearchOptions
from trainer.metrics import name_by_depth

_OF_THRESHOLD = "precision", "recall", "answered"


def measure(
    judge: Judge, metrics: MetricOptions, search: SearchOptions, min_score: float | None = None
) -> dict[str, float]:
    """The result of `evaluate`. It goes by `metrics.k`, and ignores `search.k`."""
    measured, data = judge.metrics(metrics, search), judge.cases.data
    if (judge.truth < 0).all():
        data.report.note(
            data.name or "the data",
            "the model knows none of these labels; they must be spelt as in training",
        )
    elif not judge.model.contents.settings.fold_labels:
        _note_normal_forms(judge)
    if min_score is not None:
        at = {}
        for k in set(metrics.k):
            (kept,) = try_thresholds(judge, replace(search, k=k), [min_score])
            at[k] = {name: getattr(kept, name) for name in _OF_THRESHOLD}
        measured |= name_by_depth(at, metrics.k) | {"min_score": min_score}
    return measured | new_labels(judge, replace(search, k=max(metrics.k))) | judge.cases.sizes


def _note_normal_forms(judge: Judge) -> None:
    """Warn of the first unknown label that the model has with its accents encoded another way."""
    unknown = judge.lists.labels.spell(np.unique(judge.lists.numbers[judge.truth < 0]).tolist())
    forms = [
        normalize(form, one) for one in unknown if not one.isascii() for form in ("NFC", "NFD")
    ]
    if label := next(itertools.compress(forms, judge.model.labels.look_up(forms) >= 0), None):
        data = judge.cases.data
        note = f"{label[:60]!r} is a miss, since the model has it in another Unicode normal form"
        data.report.note(data.name or "the data", f"{note}; train with --fold-labels")
