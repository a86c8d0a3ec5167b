"""The table, summed over the workers, and the roster, in Prometheus's text format."""

import itertools
import time
from collections.abc import Iterator

from prometheus_client import Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from service.http.metrics import families
from service.http.metrics.families import Family
from service.http.metrics.table import Series, Table
from service.roster import Roster


def expose(table: Table, roster: Roster) -> bytes:
    return generate_latest(_Collector(table, roster))


class _Collector(Collector):
    def __init__(self, table: Table, roster: Roster) -> None:
        self._table, self._roster = table, roster

    def collect(self) -> Iterator[Metric]:
        for family in families.SUMMED:
            yield self._histogram(family) if family.buckets else self._plain(family)
        yield from (self._plain(family, GaugeMetricFamily) for family in families.OF_BLOCKLIST)
        yield from self._gauges()
        yield from self._catalogue_gauges()

    def _plain(
        self,
        family: Family,
        kind: type[CounterMetricFamily | GaugeMetricFamily] = CounterMetricFamily,
    ) -> Metric:
        metric = kind(_name(family), family.help, labels=_labels(family))
        for series in self._table.series(family):
            metric.add_metric(list(map(str, series)), self._totals(family, series)[0])
        return metric

    def _histogram(self, family: Family) -> Metric:
        metric = HistogramMetricFamily(_name(family), family.help, labels=_labels(family))
        bounds = [*map(floatToGoString, family.buckets), "+Inf"]
        for series in self._table.series(family):
            *counts, total = self._totals(family, series)
            buckets = list(zip(bounds, itertools.accumulate(counts), strict=True))
            metric.add_metric(list(map(str, series)), buckets, total)
        return metric

    def _totals(self, family: Family, series: Series) -> list[float]:
        rows = (self._table.cells(w, family, *series) for w in range(self._table.n_workers))
        return list(map(sum, zip(*rows, strict=True)))

    def _gauges(self) -> list[Metric]:
        table = self._table
        workers, stale, age = (
            GaugeMetricFamily(_name(family), family.help, labels=["model"])
            for family in (families.IS_SERVING, families.IS_STALE, families.PUBLISHED_AT)
        )
        ids = families.MODEL_ID
        info = GaugeMetricFamily(_name(ids), ids.help, labels=["model", "model_id"])
        for name in table.names:
            up = self._roster.serving(name)
            served = up.values()
            workers.add_metric([name], len(up))
            stale.add_metric([name], sum(table.cells(w, families.IS_STALE, name)[0] for w in up))
            for model_id in sorted({serving.model_id for serving in served}):
                info.add_metric([name, model_id], 1)
            if served:
                age.add_metric([name], time.time() - min(s.published_at for s in served))
        return [workers, stale, age, info]

    def _catalogue_gauges(self) -> list[Metric]:
        ads, stale = (
            GaugeMetricFamily(_name(family), family.help, labels=["model"])
            for family in (families.CATALOGUE_ADS, families.STALE_CATALOGUE)
        )
        ids = families.CATALOGUE_ID
        info = GaugeMetricFamily(_name(ids), ids.help, labels=["model", "catalogue_id"])
        for name in self._table.names:
            up = self._roster.serving(name)
            cells = (self._table.cells(worker, families.STALE_CATALOGUE, name) for worker in up)
            stale.add_metric([name], sum(cell[0] for cell in cells))
            sizes = {s.catalogue_id: s.n_ads for s in up.values() if s.catalogue_id}
            for catalogue_id in sorted(sizes):
                info.add_metric([name, catalogue_id], 1)
            if sizes:
                ads.add_metric([name], min(sizes.values()))
        return [ads, stale, info]


def _name(family: Family) -> str:
    return f"parabel_{family.name}"


def _labels(family: Family) -> list[str]:
    return ["model", *(name for name, _ in family.labels)]
