"""Which labels, and which words in them, changed from one model to the next."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from model_store.inputs.text import normalise
from model_store.kernels.arrays import Longs, Mask
from parabel.judging.common_labels import CommonLabels

_MOST_LISTED = 20
_MOST_READ = 200_000  # of the most frequent labels, for their words; those with hits are read too
_WORD = re.compile(r"[^\s!-/:-@\[-`{-~]+")  # `\w` would split Hindi and Thai at their marks

# A word collapses if under half of its hits or a third of its training pairs are left, and enough
# are gone that chance is seldom the cause. A dropped category keeps up to a quarter of its pairs,
# from the rows of its neighbours.
_HITS_LEFT, FEWEST_HITS_LOST = 1 / 2, 15
_PAIRS_LEFT, _FEWEST_PAIRS_LOST = 1 / 3, 30


class Tally(Struct):
    """Hits are among the top k, and pairs are those of training."""

    old_hits: int
    new_hits: int
    old_pairs: int
    new_pairs: int


class LabelChange(Tally, kw_only=True):
    label: str
    name: str | None


class WordChange(Tally, kw_only=True):
    """The sums over all labels that have the word, in their name if they have one."""

    word: str


class Listing(Struct):
    n_labels: int
    old_hits: int  # of them all
    new_hits: int
    labels: list[LabelChange]  # the first few


class Changes(NamedTuple):
    common: CommonLabels
    old_hits: Longs  # for each label
    new_hits: Longs

    def listings(self) -> dict[str, Listing]:
        _, old, new = self.common
        gains = self.new_hits - self.old_hits
        return {
            "vanished": self._list(old.has & ~new.has, -old.counts, gains),
            "appeared": self._list(new.has & ~old.has, -new.counts, -gains),
            "lost": self._list(gains < 0, gains, new.counts - old.counts),
            "gained": self._list(gains > 0, -gains, old.counts - new.counts),
        }

    def collapsed_words(self) -> list[WordChange]:
        """A category that an export dropped shows as a word that its labels have in common."""
        _, old, new = self.common
        labels_with: dict[str, list[int]] = defaultdict(list)
        for label, text in self._texts():
            for word in set(_WORD.findall(normalise(text).decode())):
                labels_with[word].append(label)
        # With less data of every kind, each word is expected to have fewer pairs.
        scale = min(new.counts.sum() / max(old.counts.sum(), 1), 1.0)
        tallies = self._tallies()
        words = (
            WordChange(*tallies[labels].sum(axis=0).tolist(), word=word)
            for word, labels in labels_with.items()
        )
        collapsed = [word for word in words if _has_collapsed(word, scale)]
        collapsed.sort(key=lambda w: (w.new_hits - w.old_hits, w.new_pairs - w.old_pairs, w.word))
        return collapsed[:_MOST_LISTED]

    def _texts(self) -> Iterator[tuple[int, str]]:
        truth, old, new = self.common
        frequent = np.argsort(-np.maximum(old.counts, new.counts), kind="stable")[:_MOST_READ]
        for label in np.union1d(frequent, np.flatnonzero(self.old_hits + self.new_hits)).tolist():
            yield label, self.common.name_of(label) or truth.labels[label]

    def _tallies(self) -> Longs:
        _, old, new = self.common
        return np.column_stack([self.old_hits, self.new_hits, old.counts, new.counts])

    def _list(self, is_listed: Mask, first_key: Longs, second_key: Longs) -> Listing:
        common, labels, tallies = self.common, np.flatnonzero(is_listed), self._tallies()
        shown = labels[np.lexsort((second_key[labels], first_key[labels]))[:_MOST_LISTED]]
        changes = [
            LabelChange(*tallies[i].tolist(), label=common.truth.labels[i], name=common.name_of(i))
            for i in shown.tolist()
        ]
        old_hits, new_hits = tallies[labels, :2].sum(axis=0).tolist()
        return Listing(len(labels), old_hits, new_hits, changes)


def _has_collapsed(word: Tally, scale: float) -> bool:
    def falls(before: float, after: float, share_left: float, fewest_lost: int) -> bool:
        return after < share_left * before and before - after >= fewest_lost

    return falls(word.old_hits, word.new_hits, _HITS_LEFT, FEWEST_HITS_LOST) or falls(
        scale * word.old_pairs, word.new_pairs, _PAIRS_LEFT, _FEWEST_PAIRS_LOST
    )
