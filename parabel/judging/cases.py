"""The rows that a model can be measured on: those that have a label."""

from typing import NamedTuple

import numpy as np

from model_store.catalogue.live_model import catalogue_of
from model_store.errors import DataError
from model_store.inputs.rows import Rows
from model_store.kernels.arrays import Longs
from model_store.model.model_file import ModelFile
from trainer.prepare.examples import only_rows
from trainer.prepare.folding import spell_as
from trainer.readers.data import Data, within_width
from trainer.readers.dataset import Dataset, LabelLists


class Cases(NamedTuple):
    data: Data  # with only these rows
    places: Longs  # of each row, among all that were read
    n_unlabelled: int
    n_unservable: int | None = None  # rows that had only labels that a catalogue lacks

    @property
    def lists(self) -> LabelLists:
        return self.data.dataset.label_lists

    @property
    def sizes(self) -> dict[str, int]:
        sizes = {"n_rows": len(self.places), "n_rows_without_labels": self.n_unlabelled}
        if self.n_unservable is not None:
            sizes["n_rows_without_ads"] = self.n_unservable
        return sizes

    def rows_for(self, model: ModelFile) -> Rows:
        return within_width(self.data.dataset.rows, model.info, self.data.report, self.data.name)


def find_cases(test: Data, *models: ModelFile) -> Cases:
    """A true label that a model's catalogue lacks cannot be served, so it is left out."""
    rows, lists = test.dataset
    is_labelled = is_kept = np.diff(lists.offsets) > 0
    if not is_labelled.any():
        raise DataError("no row has a label, so there is nothing to measure against")
    n_unservable = None
    for model in filter(catalogue_of, models):
        lists = spelt_for(model, lists)
        lists = lists.only(model.labels.places(numbers_for(model, lists)) >= 0)
        is_kept = np.diff(lists.offsets) > 0
        n_unservable = int(np.count_nonzero(is_labelled & ~is_kept))
        if not is_kept.any():
            raise DataError(
                "none of its labels is in the catalogue, so there is nothing to measure"
            )
    kept = test._replace(dataset=only_rows(Dataset(rows, lists), is_kept))
    return Cases(kept, np.flatnonzero(is_kept), int((~is_labelled).sum()), n_unservable)


def spelt_for(model: ModelFile, lists: LabelLists) -> LabelLists:
    """The labels as the model spells them, if it was trained with `fold_labels`."""
    trained = model.contents.labels
    is_folded = model.contents.settings.fold_labels and trained.strings is not None
    return spell_as(lists, trained) if is_folded else lists


def numbers_for(model: ModelFile, lists: LabelLists) -> Longs:
    """The model's number for each label in the lists, or -1."""
    distinct, places = np.unique(lists.numbers, return_inverse=True)
    numbers: Longs = model.labels.find(lists.labels, distinct)[places]
    return numbers


def pairs_in(offsets: Longs, span: slice) -> tuple[slice, Longs]:
    """Where the labels of a span of rows are, and their offsets within that."""
    own = offsets[span.start : span.stop + 1]
    return slice(own[0], own[-1]), own - own[0]
