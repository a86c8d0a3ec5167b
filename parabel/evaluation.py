"""`parabel.evaluate`: the service ranks, and the trainer's metrics score the rankings."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from model_store.errors import DataError, OptionError
from model_store.label_counts import inverse_propensities
from model_store.options import parse_options
from parabel.data import Data, Source, read_data, within_width
from parabel.model import Model
from parabel.options import MetricOptions, count_threads
from service.options import SearchOptions
from trainer.folding import spell_as
from trainer.metrics import score_rankings


def evaluate(
    model: Model,
    data: Any,
    labels: Any = None,
    *,
    k: int | Sequence[int] | None = None,
    beam: int | None = None,
    tail: float | None = None,
    propensity: tuple[float, float] | None = None,
    threads: int | None = None,
    **reading: Any,
) -> dict[str, float]:
    """P, nDCG, PSP, PSnDCG and R at each k (1, 3 and 5 by default), in percent.

    The data and its reading options are as for `train`. A label that training never saw is a miss.
    Rows with no label are left out of `n_rows`, and counted in `n_rows_without_labels`.
    """
    if not isinstance(model, Model):
        raise OptionError("evaluate takes a model first, as `train` and `load` give")
    ks = [int(k)] if isinstance(k, int | np.integer) else k
    metrics = parse_options({"k": ks, "propensity": propensity}, MetricOptions)
    search = parse_options({"beam": beam, "tail": tail}, SearchOptions)
    test = read_data(Source(data, labels, None, reading), count_threads(threads))
    with test.naming():
        measured = measure(model, test, metrics, search, threads)
    test.warn()
    return measured


def measure(
    model: Model,
    test: Data,
    metrics: MetricOptions,
    search: SearchOptions,
    threads: int | None,
) -> dict[str, float]:
    """`evaluate`, on data that has been read. The depths decide k."""
    contents, lists = model._file.contents, test.dataset.label_lists
    rows = within_width(test.dataset.rows, model._file.info, test.report, test.name)
    if contents.settings.fold_labels and contents.labels.strings is not None:
        lists = spell_as(lists, contents.labels)
    labelled = np.diff(lists.offsets) > 0
    if not labelled.any():
        raise DataError("no row has a label, so there is nothing to measure against")
    search = msgspec.structs.replace(search, k=max(metrics.k))
    ranking = model._predictor.predict_many(rows, search, count_threads(threads))
    distinct, places = np.unique(lists.numbers, return_inverse=True)
    truth = contents.labels.find(lists.labels, distinct)[places]
    counts = contents.label_counts.of(truth)
    weights = inverse_propensities(counts, contents.n_rows, *metrics.propensity)
    offsets = np.unique(lists.offsets)  # those of the labelled rows
    return score_rankings(ranking.indices[labelled], offsets, truth, weights, metrics.k) | {
        "n_rows": int(labelled.sum()),
        "n_rows_without_labels": int((~labelled).sum()),
    }
