"""Which data a benchmark runs on."""

import argparse
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.pages import docs_parser
from model_store.inputs.strings import Strings
from trainer.readers.dataset import Dataset
from trainer.readers.files import read_file
from trainer.readers.options import ReadOptions


class Pair(NamedTuple):
    name: str
    train: Path
    test: Path

    @property
    def label_file(self) -> Path | None:
        path = self.train.with_name("labels.tsv")
        return path if path.exists() else None

    def read(self) -> list[Dataset]:
        return [read_file(path, ReadOptions()) for path in (self.train, self.test)]


def texts_of(strings: Strings) -> list[str]:
    return [part.tobytes().decode() for part in np.split(strings.data, strings.offsets[1:-1])]


def data_parser(description: str | None, *, docs: bool = True) -> argparse.ArgumentParser:
    """The arguments that `chosen_pairs` reads, and `--docs`."""
    parser = docs_parser(description) if docs else argparse.ArgumentParser(description=description)
    parser.add_argument("sets", nargs="*", help="folders of PARABEL_DATA with train.* and test.*")
    parser.add_argument(
        "--pair", nargs=3, action="append", default=[], metavar=("NAME", "TRAIN", "TEST"),
        help="your own files, in a format that `parabel train` reads",
    )  # fmt: skip
    return parser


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
