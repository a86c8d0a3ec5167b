"""The page of `parabel sweep --report`."""

import functools
import itertools
from collections.abc import Callable, Sequence

from matplotlib.axes import Axes

from parabel.judging.sweep import Result
from parabel.reports.markup import Html, page, section, table
from parabel.reports.plots import COLOURS, MARKERS, fit_x, legend, plot
from parabel.reports.tables import count_measured, spell_options, sweep_table, varied_options

Measure = Callable[[Result], float]

_COSTS: dict[str, tuple[str, Measure]] = {
    "latency": ("median µs a query", lambda result: result.latency_us),
    "size": ("MB", lambda result: result.n_bytes / 1e6),
}
_NUMBER_OFFSETS = (-9, 3), (8, -7), (0, 9)  # in turn, since neighbours on the front are often close


def sweep_page(results: Sequence[Result], ks: Sequence[int], train: str, test: str) -> str:
    varied, first = varied_options(results), results[0]
    same = {name: value for name, value in first.options.items() if name not in varied}
    summary = f"Trained on {train}, and measured on {test}: {count_measured(first.metrics)}."
    summary += f" All have {spell_options(same)}." * bool(same)
    shown = list(dict.fromkeys([f"P@{min(ks)}", f"P@{max(ks)}"]))
    sections = [
        section(
            f"Accuracy against {cost}",
            f"The line joins the results that no other beats in both accuracy and {cost}. Their "
            "numbers are those of the table.",
            *(plot(title, name, functools.partial(_draw, results, of, name)) for name in shown),
        )
        for cost, (title, of) in _COSTS.items()
    ]
    return page("Sweep of settings", summary, [*sections, _table_section(results, shown[0], ks)])


def unbeaten(costs: Sequence[float], gains: Sequence[float]) -> list[int]:
    """The places of the Pareto front, cheapest first."""
    front: list[int] = []
    for i in sorted(range(len(costs)), key=lambda i: (costs[i], -gains[i])):
        if not front or gains[i] > gains[front[-1]]:
            front.append(i)
    return front


def _draw(results: Sequence[Result], cost: Measure, metric: str, axes: Axes) -> None:
    """The first option that varies has a colour for each value, and the second a shape."""
    costs, gains = list(map(cost, results)), [result.metrics[metric] for result in results]
    front = unbeaten(costs, gains)
    axes.plot([costs[i] for i in front], [gains[i] for i in front], color="#b4bac6", zorder=1)
    styles = [{"color": COLOURS[0], "marker": MARKERS[0]} for _ in results]
    keys = ("color", COLOURS), ("marker", MARKERS)
    for name, (key, choices) in zip(varied_options(results), keys, strict=False):
        values = list(dict.fromkeys(result.options[name] for result in results))
        if len(values) <= len(choices):
            for style, result in zip(styles, results, strict=True):
                style[key] = choices[values.index(result.options[name])]
            for value, choice in zip(values, choices, strict=False):
                sample = {"color": "#596273", "marker": "o", key: choice}
                label = spell_options({name: value})
                axes.plot(
                    [], [], ls="", color=sample["color"], marker=sample["marker"], label=label
                )
    for x, y, style in zip(costs, gains, styles, strict=True):
        axes.plot(x, y, color=style["color"], marker=style["marker"], markersize=5.5)
    for i, offset in zip(front, itertools.cycle(_NUMBER_OFFSETS)):
        axes.annotate(
            str(i + 1), (costs[i], gains[i]), offset, textcoords="offset points", ha="center",
            va="center", fontsize=8,
        )  # fmt: skip
    fit_x(axes, costs)
    axes.margins(0.08)
    axes.ticklabel_format(axis="y", useOffset=False)
    if axes.get_legend_handles_labels()[0]:
        legend(axes, 3)


def _table_section(results: Sequence[Result], metric: str, ks: Sequence[int]) -> Html:
    header, *rows = sweep_table(results, ks)
    costs = [result.latency_us for result in results]
    return section(
        "All results",
        f"Metrics are in percent. µs is the median time of one query for {max(ks)} labels, without "
        f"HTTP. No result beats a marked one in both {metric} and latency.",
        table(
            [["#", *header], *([str(i), *row] for i, row in enumerate(rows, 1))],
            unbeaten(costs, [result.metrics[metric] for result in results]),
        ),
    )
