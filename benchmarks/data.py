"""Which data a benchmark runs on."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple


class Pair(NamedTuple):
    name: str
    train: Path
    test: Path

    @property
    def label_file(self) -> Path | None:
        path = self.train.with_name("labels.tsv")
        return path if path.exists() else None


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sets", nargs="*", help="folders of PARABEL_DATA with train.* and test.*")
    parser.add_argument(
        "--pair", nargs=3, action="append", default=[], metavar=("NAME", "TRAIN", "TEST"),
        help="your own files, in a format that `parabel train` reads",
    )  # fmt: skip


def chosen_pairs(arguments: argparse.Namespace, default: list[str]) -> list[Pair]:
    pairs = [
        Pair(name, Path(train).resolve(), Path(test).resolve())
        for name, train, test in arguments.pair
    ]
    names = arguments.sets or ([] if pairs else default)
    return [Pair(name, _find(name, "train"), _find(name, "test")) for name in names] + pairs


def _find(name: str, part: str) -> Path:
    folder = Path(os.environ.get("PARABEL_DATA", "."), name)
    for path in sorted(folder.glob(f"{part}.*")):
        return path
    raise SystemExit(f"there is no {folder}/{part}.*; set PARABEL_DATA, or give --pair")
