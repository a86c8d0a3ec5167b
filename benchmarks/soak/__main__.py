"""A long run of mixed requests and changes, in which nothing may grow or be lost."""

import asyncio
import sys
import tempfile
from pathlib import Path

import parabel
from benchmarks.client import until
from benchmarks.pages import docs_parser, publish, table
from benchmarks.soak.changes import make_clicks
from benchmarks.soak.growth import ALLOWED, early_and_late, growths
from benchmarks.soak.run import Findings, soak
from loadtests.pages import make_pages

N_MODELS, N_PAGES, N_CLICKS = 3, 5000, 20_000


def report(found: Findings, minutes: float) -> str:
    rows = [
        [process, *(f"{early:.0f} → {late:.0f}" for _, early, late in early_and_late(samples))]
        for process, samples in found.samples.items()
    ]
    changes = ", ".join(f"{name} {count:,}" for name, count in sorted(found.changes.items()))
    return (
        f"In {minutes:g} minutes it sent {found.sent.total():,} requests, and dropped "
        f"{found.sent['dropped']:,} of them. {found.served.total():,} rows were checked. The "
        f"changes were: {changes}. Requests or log lines lost, wrong replies and errors logged: "
        f"{found.faults.total():,}.\n\n"
    ) + table([["second quarter → last", *ALLOWED], *rows])


def main() -> None:
    parser = docs_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    arguments = parser.parse_args()
    texts, queries = map(list, zip(*make_pages(N_PAGES, seed=1), strict=True))
    labels, sources = [some[0] for some in queries], "trees,words,embeddings"
    with tempfile.TemporaryDirectory(prefix="parabel-bench-") as name:
        files = [Path(name, f"{hour}.parabel") for hour in range(N_MODELS)]
        for hour, file in enumerate(files):
            clicks = make_clicks(texts, labels, hour, N_CLICKS)
            parabel.train(**clicks, score="clicks", sources=sources).save(file)
        found = asyncio.run(soak(files, texts, Path(name), until(60 * arguments.minutes)))
    publish({"soak": report(found, arguments.minutes)}, arguments.docs)
    faults = [f"{fault} ({count:,})" for fault, count in found.faults.items()]
    sys.exit("\n".join(faults + growths(found.samples)) or None)


if __name__ == "__main__":
    main()
