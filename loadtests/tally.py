"""What a load test saw, and whether it passes. locust's own times are in whole milliseconds."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


def percentile_ms(seconds: list[float], percent: float) -> float | None:
    return round(1000 * float(np.percentile(seconds, percent)), 3) if seconds else None


@dataclass
class Tally:
    n_requests: int = 0
    n_errors: int = 0
    n_shed: int = 0
    n_published: int = 0
    model_ids: set[str] = field(default_factory=set)
    seconds: list[float] = field(default_factory=list)  # of each `/predict` that is judged
    crowded_seconds: list[float] = field(default_factory=list)  # and of each during overload

    def summary(self) -> dict[str, Any]:
        return {
            "requests": self.n_requests,
            "errors": self.n_errors,
            "shed": self.n_shed,
            "published": self.n_published,
            "models_seen": len(self.model_ids),
            "p50_ms": percentile_ms(self.seconds, 50),
            "p99_ms": percentile_ms(self.seconds, 99),
            "p99_ms_in_overload": percentile_ms(self.crowded_seconds, 99),
        }

    def faults(self, max_error_rate: float, max_p99: float | None) -> list[str]:
        faults, p99 = [], percentile_ms(self.seconds, 99)
        if self.n_errors > max_error_rate * self.n_requests:
            faults.append(f"{self.n_errors} of {self.n_requests} requests failed")
        if p99 is None:
            faults.append("no request was answered")
        elif max_p99 is not None and p99 > max_p99:
            faults.append(f"the p99 is {p99} ms, past --max-p99 {max_p99:g}")
        return faults
