"""The predictions of many rows, as flat arrays."""

from typing import Any, NamedTuple, cast

import numpy as np

from model_store.inputs.rows import Rows
from model_store.inputs.strings import Strings, pack_strings
from model_store.kernels.arrays import Longs, Reals
from parabel.bulk.lines import spell_numbers
from service.engine.answers import REASONS, Answer, Reason
from service.engine.options import SearchOptions
from service.engine.predictor import Predictor


class Results(NamedTuple):
    """`counts` and `reasons` have an entry for each row, and the next three for each prediction."""

    counts: Longs
    reasons: list[Reason | None]
    labels: Strings
    names: Strings | None  # empty for a label that has none
    scores: Reals
    explained: list[Answer] | None
    fields: list[dict[str, Any]] | None = None  # of each distinct label
    which: Longs | None = None  # for each prediction: its place in `fields`


def find_results(predictor: Predictor, rows: Rows, options: SearchOptions) -> Results:
    """Unless they are to be explained, no Python object is made for a prediction."""
    table = predictor.model.labels
    if options.explain:
        answers = cast("list[Answer]", predictor.predict_few(rows, options).answers)
        results = _flatten(answers, table.has_names)
        fields = [one for answer in answers for one in answer.fields or ()]
        which = np.arange(len(fields))
    else:
        indices, scores, summaries, *_ = predictor.search_many(rows, options)
        is_kept = indices >= 0
        counts, numbers = is_kept.sum(axis=1), indices[is_kept].astype(np.int64)
        reasons = [REASONS[status] for status in summaries["status"].tolist()]
        is_numbered = table.strings is None and predictor.catalogue_id is None
        labels = spell_numbers(numbers) if is_numbered else table.take_labels(numbers)
        names = table.take_names(numbers) if table.has_names else None
        results = Results(counts, reasons, labels, names, scores[is_kept].astype(np.float64), None)
        if options.fields:
            distinct, which = np.unique(numbers, return_inverse=True)
            fields = predictor.read_fields(distinct.tolist(), options.fields)
    return results._replace(fields=fields, which=which) if options.fields else results


def _flatten(answers: list[Answer], has_names: bool) -> Results:
    names = [(name or "").encode() for answer in answers for name in answer.names or []]
    return Results(
        np.array([len(answer.labels) for answer in answers], np.int64),
        [answer.reason for answer in answers],
        pack_strings([label.encode() for answer in answers for label in answer.labels]),
        pack_strings(names) if has_names else None,
        np.array([score for answer in answers for score in answer.scores], np.float64),
        answers,
    )
