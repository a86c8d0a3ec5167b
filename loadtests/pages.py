"""Synthetic product pages of the demo's shop, and the search queries that led to each."""

import json
import random
from collections.abc import Iterator
from pathlib import Path

from parabel.cli.demo_data import make_product, make_query, make_title


def write_pages(path: Path, n_pages: int, seed: int) -> None:
    """As JSON Lines."""
    with path.open("w", encoding="utf-8") as file:
        for text, labels in make_pages(n_pages, seed):
            file.write(json.dumps({"text": text, "labels": labels}) + "\n")


def make_pages(n_pages: int, seed: int) -> Iterator[tuple[str, list[str]]]:
    rng = random.Random(seed)
    for _ in range(n_pages):
        title = make_title(product := make_product(rng), rng)
        yield title, sorted({make_query(product, rng) for _ in range(rng.randint(2, 7))})
