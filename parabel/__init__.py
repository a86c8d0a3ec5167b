"""Extreme classification with partitioned label trees.

>>> model = parabel.train("clicks.jsonl")
>>> model.predict("cordless drill 18v", k=3)
>>> model.save("ads.parabel")
"""

import importlib
from typing import TYPE_CHECKING, Any

from model_store.errors import (
    DataError,
    LabelError,
    ModelError,
    OptionError,
    ParabelError,
    StoreError,
    TrainingWarning,
)
from model_store.pages import page_text

if TYPE_CHECKING:
    from parabel.evaluation import evaluate
    from parabel.model import Model, Ranking, load
    from parabel.predictions import Prediction, Predictions
    from parabel.training import train

__all__ = [
    "DataError",
    "LabelError",
    "Model",
    "ModelError",
    "OptionError",
    "ParabelError",
    "Prediction",
    "Predictions",
    "Ranking",
    "StoreError",
    "TrainingWarning",
    "evaluate",
    "load",
    "page_text",
    "train",
]

# Imported at first use, so that `parabel --help` does not wait for numba.
_MODULES = {
    "Model": "model",
    "Prediction": "predictions",
    "Predictions": "predictions",
    "Ranking": "model",
    "load": "model",
    "evaluate": "evaluation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'parabel' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"parabel.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
