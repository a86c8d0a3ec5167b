"""A model together with its catalogue."""

import numpy as np

from model_store.catalogue.catalogue import Catalogue
from model_store.catalogue.live_labels import LiveLabels
from model_store.catalogue.segment_file import damaged_catalogue
from model_store.kernels.arrays import Longs
from model_store.kernels.bitmaps import count_words, make_bitmap
from model_store.model.model_file import ModelFile


class LiveModel(ModelFile):
    """It shares the model's mapping, and stands wherever a model does."""

    def __init__(self, model: ModelFile, catalogue: Catalogue) -> None:
        self.plain: ModelFile = without_catalogue(model)
        vars(self).update(vars(self.plain))
        self.catalogue, trained = catalogue, self.contents.labels
        if (catalogue.facts.model_id, catalogue.first_new) != (self.info.model_id, len(trained)):
            raise damaged_catalogue(f"it is for model {catalogue.facts.model_id}")
        if not catalogue.has_texts_from(len(trained) - trained.n_added):
            raise damaged_catalogue("a new ad has no text")
        self.servable = self._find_servable()
        self.labels = LiveLabels(trained, catalogue, self.servable)

    def _find_servable(self) -> Longs:
        """A bitmap of the live ads that the model can find. One of vectors finds no new ad."""
        live, trained = self.catalogue.live, self.contents.labels
        has_gaps, is_text = len(trained.numbers) < len(trained), self.info.input == "text"
        if not has_gaps and (is_text or not self.catalogue.info.n_new):
            return live
        new = np.arange(len(trained), self.catalogue.n_numbers if is_text else 0)
        n_words = count_words(self.catalogue.n_numbers)
        return live & make_bitmap(np.concatenate([trained.numbers, new]), n_words)


def with_catalogue(model: ModelFile, catalogue: Catalogue | None) -> ModelFile:
    return LiveModel(model, catalogue) if catalogue else without_catalogue(model)


def without_catalogue(model: ModelFile) -> ModelFile:
    return model.plain if isinstance(model, LiveModel) else model


def catalogue_of(model: ModelFile) -> Catalogue | None:
    return model.catalogue if isinstance(model, LiveModel) else None
