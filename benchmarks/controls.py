"""What each control costs beside a plain request, in Python and over HTTP."""

import json
import random
import shutil
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import parabel
from benchmarks.data import chosen_pairs, data_parser
from benchmarks.measure import median_times
from benchmarks.pages import PAGE, publish, table
from benchmarks.service import N_ROUNDS, wrk
from loadtests.rows import read_requests
from loadtests.servers import PARABEL, running

N_TIMED, N_BLOCKED = 2000, 10_000
_BLOCKED_SHARE = 0.02  # of the labels


def control_times(model: parabel.Model, texts: list[str]) -> dict[str, str]:
    """The controls take turns, so that noise falls on all."""
    some = model.labels[:: len(model.labels) // 100 + 1]
    best = {text: [p.label for p in model.predict(text, 3)] for text in texts}
    controls = {
        "plain, µs": lambda _: {},
        "`tail`": lambda _: {"tail": 0.5},
        "the best 3 excluded": lambda text: {"exclude_labels": best[text]},
        "100 negative keywords": lambda _: {"negative_keywords": some},
        "100 candidates": lambda _: {"candidates": some},
        "`explain`": lambda _: {"explain": True},
    }

    def search(options: Callable[[str], dict[str, Any]], text: str) -> object:
        return model.predict(text, **options(text))

    searches = [partial(search, options) for options in controls.values()]
    rounds, (plain, *others) = median_times(searches, texts), controls
    ratios = np.median(rounds[:, 1:] / rounds[:, :1], axis=0)
    cells = {name: f"{ratio:.2f}×" for name, ratio in zip(others, ratios, strict=True)}
    return {plain: f"{np.median(rounds[:, 0]):.0f}"} | cells


def write_blocklist(path: Path, model: parabel.Model) -> None:
    """Some of the model's labels, and synthetic phrases that start with a word of another."""
    rng, labels = random.Random(0), model.labels
    n_labels = min(int(_BLOCKED_SHARE * len(labels)), N_BLOCKED // 2)
    entries = [f"[{label}]" for label in rng.sample(labels, n_labels)]
    while len(entries) < N_BLOCKED:
        label = rng.choice(labels)
        words = (model.name_of(label) or label).replace('"', "").split() or ["x"]
        entries.append(f'"{rng.choice(words)} q{rng.randrange(10**6)}"')
    path.write_text("".join(f"{entry}\n" for entry in entries))


def blocklist_rates(model: parabel.Model, texts: list[str], folder: Path) -> dict[str, str]:
    """Two servers take turns under 16 connections."""
    file, blocklist, bodies = (folder / name for name in ("model", "blocklist", "bodies"))
    model.save(file)
    write_blocklist(blocklist, model)
    bodies.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    serve = [*PARABEL, "serve", file]
    with running(serve) as plain, running([*serve, "--blocklist", blocklist]) as blocking:
        ports = plain.port, blocking.port
        rounds = [[wrk(port, bodies, 16)["rate"] for port in ports] for _ in range(N_ROUNDS)]
    without, with_it = map(statistics.median, zip(*rounds, strict=True))
    return {
        "requests/s": f"{without:,.0f}",
        "with the blocklist": f"{with_it:,.0f}",
        "share": f"{statistics.median(b / a for a, b in rounds):.2f}",
    }


def main() -> None:
    arguments = data_parser(__doc__).parse_args()
    if not shutil.which("wrk"):
        raise SystemExit("this benchmark needs wrk on the PATH")
    sections: dict[str, list[dict[str, str]]] = {"controls": [], "blocklist": []}
    for pair in chosen_pairs(arguments, ["products", "wordnet", "library"]):
        model = parabel.train(pair.train, label_file=pair.label_file)
        if model.info["input"] != "text":
            continue
        texts, name = [row["text"] for row in read_requests(pair.test)], {"set": f"`{pair.name}`"}
        sections["controls"].append(name | control_times(model, texts[:N_TIMED]))
        with tempfile.TemporaryDirectory(prefix="parabel-bench-") as folder:
            sections["blocklist"].append(name | blocklist_rates(model, texts, Path(folder)))
    tables = {
        name: table([list(rows[0]), *(list(row.values()) for row in rows)])
        for name, rows in sections.items()
        if rows
    }
    publish(tables, arguments.docs, PAGE.with_name("controls.md"))


if __name__ == "__main__":
    main()
