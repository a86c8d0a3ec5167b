"""The models of each table, trained and measured on one data set."""

import sys
from collections.abc import Sequence
from typing import Any

from benchmarks.supplement.published import COSTS, Figures, propensity_for
from parabel.judging.grid import make_grid
from parabel.judging.sweep import sweep
from parabel.options import MetricOptions
from trainer.readers.data import Data
from trainer.readers.label_file import Listed

BASE = "Parabel-s-T=3"
_PAPER = {"preset": "paper", "trees": 3, "max_leaf": 100}
_ONE_LEAF = 2**31

# Each of our rows, and the published row that it answers to.
METHODS: dict[str, tuple[str | None, dict[str, Any]]] = {
    "Parabel-l-T=3": ("Parabel-l-T=3", _PAPER | {"loss": "log"}),
    BASE: (BASE, _PAPER),
    "Parabel-s-T=1": ("Parabel-s-T=1", _PAPER | {"trees": 1}),
    "one leaf": ("DiSMEC", _PAPER | {"trees": 1, "max_leaf": _ONE_LEAF}),
    "random splits": ("PLT", _PAPER | {"split": "random"}),
    "`tail` 1": ("PfastreXML", _PAPER | {"tail": 1}),
    "our defaults": (None, {}),
}


class Experiments:
    """What one table has measured, another does not measure again."""

    def __init__(self, name: str, train: Data, test: Data, listed: Listed | None) -> None:
        self._name, self._train, self._test, self._listed = name, train, test, listed
        self._measured: dict[str, Figures] = {}

    def methods(self, most_pairs: float) -> dict[str, Figures]:
        """One leaf trains every label on every row, so it is left out past so many pairs."""
        dataset = self._train.dataset
        fits = dataset.n_rows * len(dataset.label_lists.labels) <= most_pairs
        return {
            method: self._measure(options)
            for method, (_, options) in METHODS.items()
            if fits or options.get("max_leaf") != _ONE_LEAF
        }

    def vary(self, setting: str, values: Sequence[int]) -> dict[int, Figures]:
        """From Parabel-s-T=3. All beams search one model."""
        if setting == "beam":
            return dict(zip(values, self._sweep(_PAPER, beam=values), strict=True))
        return {value: self._measure(_PAPER | {setting: value}) for value in values}

    def _measure(self, options: dict[str, Any]) -> Figures:
        if (key := str(sorted(options.items()))) not in self._measured:
            (self._measured[key],) = self._sweep(options)
        return self._measured[key]

    def _sweep(self, options: dict[str, Any], **varied: Sequence[int]) -> list[Figures]:
        print(self._name, options, varied or "", file=sys.stderr)
        results = sweep(
            self._train,
            self._test,
            make_grid({name: [value] for name, value in options.items()} | varied),
            MetricOptions(propensity=propensity_for(self._name)),
            listed=None if options.get("preset") else self._listed,
        )
        return [each.metrics | {cost: getattr(each, cost) for cost in COSTS} for each in results]
