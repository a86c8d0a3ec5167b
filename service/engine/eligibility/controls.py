"""What a request and the blocklist say of the labels that may be given, as kernels take it."""

from typing import NamedTuple

import numpy as np

from model_store.kernels.arrays import Longs
from model_store.model.label_table import LabelTable
from service.engine.eligibility.filters import NO_FILTER, Filter, make_filter
from service.engine.eligibility.selection import NO_TARGETING
from service.engine.options import SearchOptions


class Controls(NamedTuple):
    blocklist: Filter
    filter: Filter  # from `exclude_labels` and `negative_keywords`
    candidates: Longs  # the numbers of those that can be served, ascending
    targeting: Longs  # from `where`, `boost_by` and `max_per`
    has_filters: bool  # either of the first two has an entry
    has_candidates: bool  # if so, no other label is eligible, even if that leaves none


NO_CONTROLS = Controls(NO_FILTER, NO_FILTER, np.empty(0, np.int64), NO_TARGETING, False, False)


def make_controls(
    labels: LabelTable, options: SearchOptions, blocklist: Filter, targeting: Longs = NO_TARGETING
) -> Controls:
    own = NO_FILTER
    if options.exclude_labels or options.negative_keywords:
        own = make_filter(options.exclude_labels or (), options.negative_keywords or ())
    has_filters = own is not NO_FILTER or blocklist is not NO_FILTER
    if options.candidates is not None:
        numbers = labels.only_trained(labels.look_up([*{*map(str.strip, options.candidates)}]))
        numbers.sort()
        return Controls(blocklist, own, numbers, targeting, has_filters, True)
    if has_filters or targeting is not NO_TARGETING:
        return Controls(blocklist, own, NO_CONTROLS.candidates, targeting, has_filters, False)
    return NO_CONTROLS
