"""What a request and the blocklist say of the labels that may be given, as kernels take it."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs
from model_store.model.label_table import LabelTable
from service.engine.eligibility.filters import NO_FILTER, Filter, make_filter
from service.engine.options import SearchOptions


class Controls(NamedTuple):
    blocklist: Filter
    filter: Filter  # from `exclude_labels` and `negative_keywords`
    candidates: Longs  # the numbers of those that were trained, ascending
    has_filters: bool  # either of the first two has an entry
    has_candidates: bool  # if so, no other label is eligible, even if that leaves none


NO_CONTROLS = Controls(NO_FILTER, NO_FILTER, np.empty(0, np.int64), False, False)


def make_controls(labels: LabelTable, options: SearchOptions, blocklist: Filter) -> Controls:
    own = NO_FILTER
    if options.exclude_labels or options.negative_keywords:
        own = make_filter(options.exclude_labels or (), options.negative_keywords or ())
    has_filters = own is not NO_FILTER or blocklist is not NO_FILTER
    if options.candidates is not None:
        numbers = labels.only_trained(labels.look_up([*{*map(str.strip, options.candidates)}]))
        numbers.sort()
        return Controls(blocklist, own, numbers, has_filters, True)
    if has_filters:
        return Controls(blocklist, own, NO_CONTROLS.candidates, True, False)
    return NO_CONTROLS
