"""The supplement's figures, for Parabel and for the baselines that our code stands in for.

From Prabhu, Kag, Harsola, Agrawal and Varma, WWW 2018. They are from the authors' data and machine.
"""

from collections.abc import Sequence

from service.engine.options import PROPENSITY

Figures = dict[str, float]

FAMILIES = ("P", "nDCG", "PSP", "PSnDCG")
METRICS = [f"{family}@{k}" for family in FAMILIES for k in (1, 3, 5)]
COSTS = ("train_seconds", "latency_us", "n_bytes")
VARIED_SET = "WikiLSHTC-325K"

_UNITS = dict(zip(COSTS, (3600, 1000, 1e9), strict=True))  # it gives hours, ms and GB
_PROPENSITIES = {"Amazon": (0.6, 2.6), "Wiki": (0.5, 0.4)}

_TABLE_1 = {
    "EURLex-4K": {
        "PfastreXML": "75.45 62.70 52.51 75.45 65.97 60.78 43.86 45.72 46.97 43.86 45.23 46.03",
        "PLT": "73.64 60.27 49.87 73.64 63.64 58.16 32.33 37.57 40.29 32.33 36.14 37.96",
        "DiSMEC": "82.40 68.50 57.70 82.40 72.50 66.70 41.20 45.40 49.30 41.20 44.30 46.90",
        "Parabel-l-T=3": "81.91 68.50 57.54 81.91 71.88 66.40 37.39 45.04 48.85 37.39 42.91 45.50",
        "Parabel-s-T=3": "82.25 68.71 57.53 82.25 72.17 66.54 36.44 44.08 48.46 36.44 41.99 44.91",
        "Parabel-s-T=1": "81.52 67.83 56.49 81.52 71.32 65.51 36.07 43.48 47.39 36.07 41.45 44.07",
    },
    "WikiLSHTC-325K": {
        "PfastreXML": "56.05 36.79 27.09 56.05 50.59 50.13 30.66 31.55 33.12 30.66 31.24 32.09",
        "PLT": "41.62 26.78 20.38 41.62 36.88 37.11 13.06 15.96 18.59 13.06 15.03 16.49",
        "DiSMEC": "64.40 42.50 31.50 64.40 58.50 58.40 29.10 35.60 39.50 29.10 35.90 39.40",
        "Parabel-l-T=3": "64.38 42.40 31.14 64.38 58.25 57.85 28.27 33.63 36.77 28.27 31.99 33.77",
        "Parabel-s-T=3": "65.04 43.23 32.05 65.04 59.15 58.93 26.90 33.47 37.46 26.90 31.44 33.70",
        "Parabel-s-T=1": "63.00 41.35 30.36 63.00 56.78 56.24 26.03 31.67 34.93 26.03 29.93 31.79",
    },
    "Amazon-3M": {
        "PfastreXML": "43.83 41.81 40.09 43.83 42.68 41.75 21.38 23.22 24.52 21.38 22.75 23.68",
        "Parabel-l-T=3": "42.54 40.14 38.22 42.54 41.10 40.03 13.89 16.43 18.24 13.89 15.77 17.05",
        "Parabel-s-T=3": "47.51 44.68 42.58 47.51 45.77 44.58 12.84 15.63 17.75 12.84 14.91 16.40",
        "Parabel-s-T=1": "46.14 43.35 41.23 46.14 44.41 43.18 12.50 15.20 17.21 12.50 14.50 15.92",
    },
    "Amazon-670K": {
        "PfastreXML": "39.46 35.81 33.05 39.46 37.78 36.69 29.30 30.80 32.43 29.30 30.40 31.49",
        "PLT": "36.86 32.48 29.15 36.86 34.39 32.74 21.86 24.26 26.27 21.86 23.64 25.01",
        "DiSMEC": "44.70 39.70 36.10 44.70 42.10 40.50 27.80 30.60 34.20 27.80 28.80 30.70",
        "Parabel-l-T=3": "43.90 39.42 36.09 43.90 41.65 40.25 27.34 30.85 34.03 27.34 29.93 32.10",
        "Parabel-s-T=3": "44.90 39.81 35.99 44.90 42.16 40.37 26.32 29.99 33.17 26.32 29.04 31.21",
        "Parabel-s-T=1": "43.29 38.03 34.07 43.29 40.36 38.39 25.43 28.60 31.27 25.43 27.77 29.61",
    },
    "DSA-2M": {
        "PfastreXML": "28.52 17.05 12.5 28.52 29.12 30.11 27.37 33.94 36.07 27.37 27.56 28.47",
        "Parabel-l-T=3": "32.07 18.64 13.52 32.06 37.92 40.26 29.66 37.67 41.14 29.66 34.86 36.69",
        "Parabel-s-T=3": "33.44 20.21 14.79 33.44 40.25 42.86 29.93 39.86 44.14 29.93 36.37 38.63",
        "Parabel-s-T=1": "31.26 18.83 13.74 31.26 37.45 39.79 28.01 37.10 40.90 28.01 33.91 35.92",
    },
    "DSA-7M": {
        "PfastreXML": "28.09 25.79 23.21 28.09 28.81 29.86 26.36 26.64 27.66 26.36 26.55 27.21",
        "Parabel-l-T=3": "31.95 29.42 26.40 31.95 32.59 33.52 28.91 29.36 30.49 28.91 29.22 29.97",
        "Parabel-s-T=3": "32.84 30.28 27.35 32.84 33.49 34.48 28.66 29.11 30.43 28.66 28.97 29.83",
        "Parabel-s-T=1": "30.77 28.35 25.61 30.77 31.37 32.28 26.89 27.29 28.51 26.89 27.17 27.97",
    },
}
_TABLE_2 = {
    "EURLex-D-4K": {
        "PfastreXML": "73.63 60.31 49.69 0.037 1.82",
        "DiSMEC": "76.12 62.91 51.51 0.13 4.36",
        "Parabel-l-T=3": "74.54 61.72 50.48 0.01 0.91",
    },
    "Amazon-D-670K": {
        "PfastreXML": "28.51 26.06 24.17 2.85 19.35",
        "DiSMEC": "37.60 33.62 30.64 788.84 429",
        "Parabel-l-T=3": "33.93 30.38 27.49 1.54 2.85",
    },
    "Wikipedia-D-500K": {
        "PfastreXML": "55.00 36.14 27.38 11.14 6.36",
        "DiSMEC": "63.70 42.49 32.26 2133 316.29",
        "Parabel-l-T=3": "59.34 39.05 29.35 6.29 2.94",
    },
}
_TABLE_3 = {
    "Parabel-l-T=3": "0.063 1.01 0.038",
    "Parabel-s-T=3": "0.018 0.88 0.026",
    "Parabel-s-T=1": "0.005 0.28 0.0086",
}
_TABLES_4_TO_6 = {
    "trees": {
        1: "62.68 41.25 30.40 0.26 0.74 1.06",
        3: "64.57 43.00 31.95 0.79 1.61 3.17",
        5: "65.03 43.43 32.33 1.34 2.65 5.28",
        10: "65.47 43.83 32.68 2.67 13.05 10.56",
        20: "65.67 44.00 32.84 5.34 11.36 21.13",
        30: "65.74 44.07 32.90 8.01 18.44 31.69",
        40: "65.78 44.11 32.93 10.68 25.48 42.25",
    },
    "max_leaf": {
        400: "65.01 43.30 32.14 1.68 5.43 2.72",
        200: "64.81 43.19 32.08 1.07 2.82 2.92",
        100: "64.57 43.00 31.95 0.78 1.58 3.17",
        50: "64.21 42.72 31.76 0.65 0.96 3.49",
        25: "63.80 42.35 31.49 0.62 0.69 3.90",
        12: "63.90 41.94 31.20 0.64 0.55 4.36",
    },
    "beam": {
        1: "60.48 34.53 23.30 0.18",
        3: "64.49 42.33 30.84 0.51",
        5: "64.62 42.90 31.68 0.82",
        10: "64.57 43.00 31.95 1.58",
        20: "64.54 42.97 31.95 3.28",
        40: "64.52 42.95 31.94 8.59",
    },
}


def _figures(line: str, names: Sequence[str]) -> Figures:
    pairs = zip(names, line.split(), strict=True)
    return {name: float(number) * _UNITS.get(name, 1) for name, number in pairs}


def _by_method(
    table: dict[str, dict[str, str]], names: Sequence[str]
) -> dict[str, dict[str, Figures]]:
    return {
        name: {method: _figures(line, names) for method, line in methods.items()}
        for name, methods in table.items()
    }


SPARSE = _by_method(_TABLE_1, METRICS)
for _method, _line in _TABLE_3.items():
    SPARSE["EURLex-4K"][_method] |= _figures(_line, COSTS)
DENSE = _by_method(_TABLE_2, [*METRICS[:3], *COSTS[:2]])
VARIED = {
    setting: {
        value: _figures(line, [*METRICS[:3], *(COSTS[1:2] if setting == "beam" else COSTS)])
        for value, line in sorted(lines.items())
    }
    for setting, lines in _TABLES_4_TO_6.items()
}


def published_name(name: str) -> str | None:
    """The set that a name stands for, in any case and spacing, with or without its size."""

    def fold(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    known = [*SPARSE, *DENSE]
    found = [each for each in known if fold(name) in (fold(each), fold(each.rpartition("-")[0]))]
    return found[0] if len(found) == 1 else None


def propensity_for(name: str) -> tuple[float, float]:
    own = (pair for start, pair in _PROPENSITIES.items() if name.startswith(start))
    return next(own, PROPENSITY) if name in SPARSE or name in DENSE else PROPENSITY
