"""Our figures beside the published ones, as Markdown."""

from collections.abc import Sequence

from benchmarks.pages import table
from benchmarks.report import number
from benchmarks.supplement.experiments import METHODS
from benchmarks.supplement.published import COSTS, METRICS, VARIED, VARIED_SET, Figures

ByMethod = dict[str, dict[str, Figures]]  # by data set, and then by method

_COST_TITLES = ("training, s", "one query, µs", "model, MB")


def methods_table(ours: ByMethod, published: ByMethod, families: Sequence[str]) -> str:
    """Under each row on one of the paper's own sets is the row that was published for it."""
    rows = [["set", "method", *(f"{family}@1 / 3 / 5" for family in families), *_COST_TITLES]]
    for name, methods in ours.items():
        first = len(rows)
        for method, (theirs, _) in METHODS.items():
            pair = {
                method: methods.get(method),
                f"*published {theirs}*": published.get(name, {}).get(theirs),
            }
            for title, figures in pair.items():
                if figures:
                    rows.append(
                        ["", title, *(_family(figures, f) for f in families), *_costs(figures)]
                    )
        rows[first][0] = f"`{name}`"
    return table(rows)


def trends_table(ours: ByMethod, published: ByMethod, base: str, metrics: Sequence[str]) -> str:
    """Each method's points above the base method, on our sets and on the paper's."""
    others = {m: theirs for m, (theirs, _) in METHODS.items() if theirs and m != base}
    others = {
        m: theirs for m, theirs in others.items() if any(theirs in of for of in published.values())
    }
    titles = (
        method if method == theirs else f"{method}, {theirs}" for method, theirs in others.items()
    )
    rows = [[f"{' / '.join(metrics)}, minus {base}'s", *titles]]

    def gaps(methods: dict[str, Figures], method: str) -> str:
        if method not in methods:
            return ""
        return " / ".join(f"{methods[method][m] - methods[base][m]:+.1f}" for m in metrics)

    rows += [[f"`{name}`", *(gaps(of, m) for m in others)] for name, of in ours.items()]
    rows += [
        [f"*{name}*", *(gaps(of, m) for m in others.values())] for name, of in published.items()
    ]
    return table(rows)


def varied_table(setting: str, ours: dict[str, dict[int, Figures]]) -> str:
    """Two rows for each set, with a column for each value that we tried."""
    values = list(next(iter(ours.values())))
    costs = slice(1, 2) if setting == "beam" else slice(None)
    units = " / ".join(("s", "µs", "MB")[costs])
    rows = [[f"`--{setting.replace('_', '-')}`", "", *map(str, values)]]
    sets = {f"`{name}`": of for name, of in ours.items()} | {f"*{VARIED_SET}*": VARIED[setting]}
    for name, by_value in sets.items():
        found = [by_value.get(value) for value in values]
        rows.append([name, "P@1 / 3 / 5", *(_family(f, "P") if f else "" for f in found)])
        rows.append(["", units, *(" / ".join(_costs(f)[costs]) if f else "" for f in found)])
    return table(rows)


def _family(figures: Figures, family: str) -> str:
    names = [name for name in METRICS if name.startswith(f"{family}@") and name in figures]
    return " / ".join(f"{figures[name]:.2f}" for name in names)


def _costs(figures: Figures) -> list[str]:
    scales = zip(COSTS, (1, 1, 1e-6), strict=True)
    return [number(figures[cost] * scale) if cost in figures else "" for cost, scale in scales]
