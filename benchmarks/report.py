"""The tables and the plot of a run beside the peers."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.environments import ROOT
from benchmarks.pages import PAGE, hardware, publish, table

Figures = dict[str, float]
Results = dict[str, dict[str, Figures]]  # by data set, and then by system

_NAMES = {"parabel": "Parabel", "omikuji": "omikuji", "pecos": "PECOS", "napkinxc": "napkinXC"}
_COSTS = {  # each figure's title, unit, and what to multiply it by
    "one_us": ("one query", "µs", 1),
    "many_us": ("in bulk", "µs a row", 1),
    "train_s": ("training", "s", 1),
    "model_mb": ("model", "MB", 1),
    "load_s": ("load", "ms", 1000),
}
_OTHER_COSTS = {"cold_s": ("cold start", "s", 1), "train_peak_mb": ("training peak", "MB", 1)}
_PRECISIONS = ("P@1", "P@3", "P@5")


def write_report(results: Results, to_docs: bool) -> None:
    sections = {"peers": f"{figures_table(results)}\n{_notes(results)}{hardware()}"}
    if all(len(systems) > 1 for systems in results.values()):
        sections["ratios"] = ratios_table(results)
    publish(sections, to_docs)
    _plot(results, (PAGE.parent if to_docs else ROOT / ".bench") / "benchmarks.png")


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def figures_table(results: Results) -> str:
    costs = _COSTS | _OTHER_COSTS
    rows = [["set", "system", *(f"{title}, {unit}" for title, unit, _ in costs.values())]]
    rows[0].append(" / ".join(_PRECISIONS))
    for name, systems in results.items():
        for system, figures in systems.items():
            cells = (
                number(figures[key] * scale) if key in figures else ""
                for key, (_, _, scale) in costs.items()
            )
            precisions = " / ".join(f"{figures[key]:.2f}" for key in _PRECISIONS)
            rows.append(
                [f"`{name}`" if system == "parabel" else "", _NAMES[system], *cells, precisions]
            )
    return table(rows)


def _notes(results: Results) -> str:
    loads = [
        f"{number(1000 * systems['pecos']['mapped_load_s'])} ms on `{name}`"
        for name, systems in results.items()
        if "pecos" in systems
    ]
    return f"PECOS's mapped copy loads in {', '.join(loads)}.\n" if loads else ""


def ratios_table(results: Results) -> str:
    titles = (title for title, _, _ in _COSTS.values())
    rows = [
        [
            "set",
            *titles,
            "two threads over one",
            f"{' / '.join(_PRECISIONS)}, minus the best peer's",
        ]
    ]
    for name, systems in results.items():
        ours = systems["parabel"]
        peers = [figures for system, figures in systems.items() if system != "parabel"]
        best = {key: [peer[key] for peer in peers if key in peer] for key in _COSTS}
        ratios = (f"{min(best[key]) / ours[key]:.1f}×" if best[key] else "" for key in _COSTS)
        gaps = (ours[key] - max(peer[key] for peer in peers) for key in _PRECISIONS)
        scaling = f"{ours['two_threads']:.2f}×"
        rows.append([f"`{name}`", *ratios, scaling, " / ".join(f"{gap:+.2f}" for gap in gaps)])
    return table(rows)


def _plot(results: Results, path: Path) -> None:
    figure = Figure(figsize=(13, 1 + 1.1 * len(results)), layout="constrained")
    panels = figure.subplots(len(results), len(_COSTS), sharey="row", squeeze=False)
    for row, (name, systems) in zip(panels, results.items(), strict=True):
        row[0].set_ylabel(name, fontweight="bold")
        row[0].invert_yaxis()
        for panel, (key, (_, _, scale)) in zip(row, _COSTS.items(), strict=True):
            values = [figures.get(key, 0) * scale for figures in systems.values()]
            colours = ["#1f6feb" if system == "parabel" else "#b6bcc4" for system in systems]
            bars = panel.barh([_NAMES[system] for system in systems], values, color=colours)
            panel.bar_label(bars, [number(value) if value else "" for value in values], padding=3)
            panel.set(xticks=[], xlim=(0, 1.25 * max(values)))
            panel.spines[["top", "right", "bottom"]].set_visible(False)
            panel.tick_params(length=0)
    for panel, (title, unit, _) in zip(panels[0], _COSTS.values(), strict=True):
        panel.set_title(f"{title}, {unit}", loc="left")
    figure.savefig(path, dpi=90)
