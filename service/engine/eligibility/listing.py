"""Scoring every eligible label, which is exact, and quicker than a search when there are few."""

from model_store.kernels.arrays import Longs
from model_store.kernels.jit import helper, routine
from service.engine.eligibility.eligible import Eligibility, keep_eligible
from service.engine.eligibility.negatives import Said
from service.engine.eligibility.selection import count_open, has_catalogue, list_open
from service.engine.plan import DEEPEST, FEW_ADS, Reach
from service.engine.union import Union, add


@helper
def most_listed(eligibility: Eligibility, reach: Reach) -> int:
    """The most labels that `list_all` puts into the union."""
    if eligibility.controls.has_candidates:
        return len(eligibility.controls.candidates)
    return min(max(reach.depth, FEW_ADS), DEEPEST) * has_catalogue(eligibility.selection)


@routine
def list_all(
    eligibility: Eligibility, said: Said, reach: Reach, spare: Longs, union: Union
) -> bool:
    """Put every eligible label into the union, if they are few. Gives whether they are."""
    controls, selection = eligibility.controls, eligibility.selection
    if controls.has_candidates:
        labels = controls.candidates
    elif has_catalogue(selection) and count_open(selection) <= most_listed(eligibility, reach):
        labels = selection.listed[: list_open(selection)]
    else:
        return False
    for i in range(len(labels)):
        spare[i] = labels[i]
    for label in spare[: keep_eligible(eligibility, said, spare[: len(labels)])]:
        add(union, label, 0)
    return True
