"""Telling a label that is an id, in which case and punctuation count, from one that is words."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from model_store.kernels.arrays import Longs
from model_store.model.label_table import LabelTable

_SAMPLE = 255
_NO_IDS = np.empty(0, np.int64)
# These suggest an id, but keywords have them too: 18v, hot_dog, iPhone. So most labels must agree.
_HINT = re.compile(r"[\d_]|[a-z][A-Z]")
# A label with a digit is an id if it has no letter, or has an underscore or a capital inside it.
_DIGIT, _CODE = re.compile(r"\d"), re.compile(r"\A[\W\d]*+\Z|_|[a-z]\d*+[A-Z]")


class Ids:
    """For one model's `trained` labels, and the `labels` that its catalogue makes of them."""

    def __init__(self, labels: LabelTable, trained: LabelTable) -> None:
        self._labels, self._trained = labels, trained

    def part(self, entries: Sequence[str]) -> tuple[Longs, Sequence[str]]:
        """The numbers of the ids that are among the entries, ascending, and the other entries."""
        entries = list(map(str.strip, entries))
        possible = [
            entry
            for entry in entries
            if " " not in entry and (self._labels.has_names or self._is_id(entry))
        ]
        if not possible:
            return _NO_IDS, entries
        numbers = self._labels.look_up(possible)
        served = self._labels.only_trained(numbers).tolist()
        names = dict(zip(served, self._labels.names_of(served), strict=True))
        ids = {
            entry: number
            for entry, number in zip(possible, numbers.tolist(), strict=True)
            if number >= 0 and (self._is_id(entry) or names.get(number, self._labels.has_names))
        }
        others = [entry for entry in entries if entry not in ids]
        return np.array(sorted(ids.values()), np.int64), others

    def _is_id(self, label: str) -> bool:
        return self._are_most_ids or bool(_DIGIT.search(label) and _CODE.search(label))

    @functools.cached_property
    def _are_most_ids(self) -> bool:
        n_labels = len(self._trained)
        sample = self._trained.spell(range(0, n_labels, n_labels // _SAMPLE + 1))
        return 2 * sum(" " not in one and bool(_HINT.search(one)) for one in sample) > len(sample)
