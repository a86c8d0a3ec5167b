"""Results as rows of strings, the same for the terminal and for reports."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from model_store.wording import counted

if TYPE_CHECKING:
    from parabel.judging.sweep import Result

Table = list[list[str]]

UNSERVABLE = "none of their labels is in the catalogue"
_PER_CLICK = {
    "hit@1": 2,
    "hit@3": 2,
    "hit@5": 2,
    "MRR": 3,
    "calibration_error": 3,
}  # decimal places


def fixed(value: float | None, digits: int = 2) -> str:
    """A dash stands for NaN or None, which is what a share of nothing comes to."""
    return "-" if value is None or math.isnan(value) else f"{value:,.{digits}f}"


def metrics_table(metrics: Mapping[str, float]) -> Table:
    families: dict[str, dict[str, str]] = {}
    for name, value in metrics.items():
        family, at, k = name.partition("@")
        if at:
            families.setdefault(family, {})[at + k] = fixed(value)
    return [["", *families["P"]], *([name, *row.values()] for name, row in families.items())]


def new_labels_table(metrics: Mapping[str, float]) -> Table:
    return [
        ["share of the true labels", fixed(metrics["no_rows_share"])],
        ["recall", fixed(metrics["no_rows_recall"])],
        ["precision", fixed(metrics["no_rows_precision"])],
        ["calibration error", fixed(metrics["no_rows_calibration_error"], 3)],
    ]


def click_parts(clicks: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    parts = {"all": clicks, "seen texts": clicks["seen"], "unseen texts": clicks["unseen"]}
    return {name: part for name, part in parts.items() if part}


def clicks_table(clicks: Mapping[str, Any]) -> Table:
    table = [["", "clicks", *(name.replace("_", " ") for name in _PER_CLICK)]]
    for name, part in click_parts(clicks).items():
        figures = (fixed(part[key], digits) for key, digits in _PER_CLICK.items())
        table.append([name, fixed(part["n"], 0), *figures])
    return table


def click_changes_table(part: Mapping[str, Any]) -> Table:
    """For one of the `click_parts` of a comparison."""
    table = [["", "old", "new", "change", "95% interval"]]
    for name, digits in _PER_CLICK.items():
        found = part[name] or {}
        old, new = (fixed(found.get(key), digits) for key in ("old", "new"))
        change, low, high = (
            "-" if found.get(key) is None else f"{found[key]:+.{digits}f}"
            for key in ("change", "low", "high")
        )
        table.append(
            [name.replace("_", " "), old, new, change, f"{low} to {high}" * ("low" in found)]
        )
    return table


def count_measured(sizes: Mapping[str, Any]) -> str:
    left_out = sizes["n_rows_without_labels"]
    note = f"; {left_out:,} with no label left out" if left_out else ""
    if unservable := sizes.get("n_rows_without_ads"):
        note += f"; {unservable:,} left out, since {UNSERVABLE}"
    return counted(sizes["n_rows"], "row") + note


def count_trained(n_labels: int, n_rows: int) -> str:
    return f"{counted(n_labels, 'label')} from {counted(n_rows, 'row')}"


def varied_options(results: Sequence["Result"]) -> list[str]:
    return [name for name in results[0].options if len({r.options[name] for r in results}) > 1]


def spell_value(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value)


def spell_options(options: Mapping[str, object]) -> str:
    return ", ".join(f"{name.replace('_', '-')} {spell_value(v)}" for name, v in options.items())


def shown_depths(ks: Sequence[int]) -> list[int]:
    """Those that a sweep's report plots."""
    return sorted({min(ks), max(ks)})


def sweep_table(results: Sequence["Result"], ks: Sequence[int]) -> Table:
    names = varied_options(results)
    metrics = [*dict.fromkeys(f"P@{k}" for k in ks), f"nDCG@{max(ks)}", f"PSP@{max(ks)}"]
    table = [[*(name.replace("_", "-") for name in names), *metrics, "train s", "MB", "µs"]]
    for result in results:
        table.append([
            *(spell_value(result.options[name]) for name in names),
            *(fixed(result.metrics[name]) for name in metrics),
            fixed(result.train_seconds, 1), fixed(result.n_bytes / 1e6),
            fixed(result.latency_us, 0),
        ])  # fmt: skip
    return table


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."
