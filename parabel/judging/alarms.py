"""The changes between two models that look like a fault, and not like chance."""

from collections.abc import Mapping, Sequence

from parabel.judging.bootstrap import Difference
from parabel.judging.label_changes import FEWEST_HITS_LOST, Listing, WordChange

# Of fifteen 95% intervals one often excludes zero by chance, and on enough rows any two seeds
# differ. So a fall counts only if all its interval lies this far down, as a share of the metric.
_LEAST_FALL = 0.01
_MOST_WORDS = 3


def find_alarms(
    metrics: Mapping[str, Difference], words: Sequence[WordChange], vanished: Listing, n_hits: int
) -> list[str]:
    """`n_hits` is the old model's total."""
    alarms = [
        f'labels with the word "{w.word}" went from {w.old_hits:,} hits to {w.new_hits:,}, and '
        f"from {w.old_pairs:,} training pairs to {w.new_pairs:,}"
        for w in words[:_MOST_WORDS]
    ]
    if vanished.old_hits >= max(_LEAST_FALL * n_hits, FEWEST_HITS_LOST):
        alarms.append(
            f"labels that vanished had {vanished.old_hits:,} of the old model's {n_hits:,} hits"
        )
    if not any(metric.old or metric.new for metric in metrics.values()):
        alarms.append("neither model gets any label right, so this data can check nothing")
    falls = [name for name, metric in metrics.items() if metric.high < -_LEAST_FALL * metric.old]
    if falls:
        first, n_more = metrics[falls[0]], len(falls) - 1
        alarms.append(
            f"{falls[0]} fell from {first.old:.2f} to {first.new:.2f}"
            + f", and {n_more} more of the metrics fell" * (n_more > 0)
        )
    return alarms
