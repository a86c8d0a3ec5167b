"""The rows that a model can be measured on: those that have a label."""

from typing import NamedTuple

import numpy as np

from model_store.errors import DataError
from model_store.inputs.rows import Rows
from model_store.kernels.arrays import Longs
from model_store.model.model_file import ModelFile
from trainer.prepare.examples import only_rows
from trainer.readers.data import Data, within_width
from trainer.readers.dataset import LabelLists


class Cases(NamedTuple):
    data: Data  # with only these rows
    places: Longs  # of each row, among all that were read
    n_unlabelled: int

    @property
    def lists(self) -> LabelLists:
        return self.data.dataset.label_lists

    @property
    def sizes(self) -> dict[str, int]:
        return {"n_rows": len(self.places), "n_rows_without_labels": self.n_unlabelled}

    def rows_for(self, model: ModelFile) -> Rows:
        return within_width(self.data.dataset.rows, model.info, self.data.report, self.data.name)


def find_cases(test: Data) -> Cases:
    is_labelled = np.diff(test.dataset.label_lists.offsets) > 0
    if not is_labelled.any():
        raise DataError("no row has a label, so there is nothing to measure against")
    labelled = test._replace(dataset=only_rows(test.dataset, is_labelled))
    return Cases(labelled, np.flatnonzero(is_labelled), int((~is_labelled).sum()))


def pairs_in(offsets: Longs, span: slice) -> tuple[slice, Longs]:
    """Where the labels of a span of rows are, and their offsets within that."""
    own = offsets[span.start : span.stop + 1]
    return slice(own[0], own[-1]), own - own[0]
