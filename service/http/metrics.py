"""What Prometheus scrapes. No label holds a client's text."""

import functools
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from service.predictor import Reason

_SECONDS = (25e-6, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.5, 2.5)


class Metrics:
    def __init__(self, model: str, model_id: str) -> None:
        self.registry = registry = CollectorRegistry()
        Gauge(
            "parabel_model_info", "1 for the model being served.", ["model", "model_id"],
            registry=registry,
        ).labels(model, model_id).set(1)  # fmt: skip
        requests = Counter(
            "parabel_requests", "Requests answered.", ["route", "model", "status"],
            registry=registry,
        )  # fmt: skip
        empty_answers = Counter(
            "parabel_empty_answers", "Answers with no predictions.", ["model", "reason"],
            registry=registry,
        )  # fmt: skip
        self.request_seconds = Histogram(
            "parabel_request_seconds", "From a request's headers to its encoded reply.",
            ["route", "model"], buckets=_SECONDS, registry=registry,
        ).labels("/predict", model)  # fmt: skip
        # Looking labels up costs more than counting, so each series is found once.
        self.requests = functools.cache(functools.partial(requests.labels, "/predict", model))
        self.requests(200)
        self.empty_answers = {
            reason: empty_answers.labels(model, reason) for reason in get_args(Reason)
        }
