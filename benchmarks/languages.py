"""Other languages, and few labels: sets made from Debian's package lists."""

import bz2
import lzma
import tempfile
import warnings
from collections.abc import Callable, Iterator
from email.parser import HeaderParser
from pathlib import Path
from typing import Any, NamedTuple

import xxhash

import parabel
from benchmarks.pages import docs_parser, publish, table
from benchmarks.queries import SOURCES_PAGE, K
from parabel.judging.breakdown import calibration, calibration_error
from parabel.judging.cases import find_cases
from parabel.judging.judge import Judge
from service.engine.options import SearchOptions
from trainer.readers.data import GivenData, read_data

_LANGUAGES = {"de": "German", "it": "Italian", "ru": "Russian", "ja": "Japanese"}
_NAME_LETTERS, _TEST_EVERY = 200, 5
_HEADER = [
    "rows, and their labels", "train / test rows", "labels", "trees alone", "the defaults",
    "calibration error",
]  # fmt: skip

Fields = dict[str, str]


class Row(NamedTuple):
    family: str  # the source package, whose rows are all on one side of the split
    text: str
    labels: list[str]


def read_list(path: Path, opener: Callable[..., Any]) -> dict[str, Fields]:
    with opener(path, "rt", encoding="utf-8") as file:
        entries = map(dict, map(HeaderParser().parsestr, file.read().strip().split("\n\n")))
        return {entry["Package"]: entry for entry in entries}


def make_sets(folder: Path) -> Iterator[tuple[str, list[Row], Fields]]:
    """Each one's title, its rows, and its labels' names."""
    packages = read_list(folder / "Packages.xz", lzma.open)
    families = {name: fields.get("GivenData", name).split()[0] for name, fields in packages.items()}
    tags = {name: f["Tag"].replace(",", " ").split() for name, f in packages.items() if "Tag" in f}
    texts: dict[str, Fields] = {}
    for code, language in _LANGUAGES.items():
        entries = read_list(folder / f"Translation-{code}.bz2", bz2.open).items()
        texts[code] = {name: f[f"Description-{code}"] for name, f in entries if name in packages}
        parts = {name: text.partition("\n") for name, text in texts[code].items()}
        yield (
            f"{language} summaries, and packages",
            [Row(families[name], summary, [name]) for name, (summary, _, _) in parts.items()],
            {name: " ".join(rest.split())[:_NAME_LETTERS] for name, (_, _, rest) in parts.items()},
        )
    rows = [Row(families[name], f["Description"], [f["Section"]]) for name, f in packages.items()]
    yield "English summaries, and sections", rows, {}
    texts["en"] = {name: f"{name} {fields['Description']}" for name, fields in packages.items()}
    for code, title in (("en", "English names and summaries"), ("de", "German descriptions")):
        tagged = ((name, text) for name, text in texts[code].items() if name in tags)
        yield f"{title}, and tags", [Row(families[n], text, tags[n]) for n, text in tagged], {}


def measure(title: str, rows: list[Row], names: Fields, scratch: Path) -> list[str]:
    sides: dict[bool, tuple[list[str], list[list[str]]]] = {True: ([], []), False: ([], [])}
    for family, text, labels in rows:
        its_texts, its_labels = sides[xxhash.xxh3_64_intdigest(family.encode()) % _TEST_EVERY == 0]
        its_texts.append(text)
        its_labels.append(labels)
    train, test, cells = sides[False], sides[True], []
    scratch.write_text("".join(f"{label}\t{name}\n" for label, name in names.items()), "utf-8")
    for settings in ({"sources": "trees"}, {}):
        model = parabel.train(*train, label_file=scratch if names else None, **settings)
        metrics = parabel.evaluate(model, *test, k=[1, 5, K])
        cells.append(" / ".join(f"{metrics[name]:.1f}" for name in ("P@1", "P@5", "R@10")))
    judge = Judge(model._file, find_cases(read_data(GivenData(*test, None, {}), 1)), 1)
    error = calibration_error(calibration(judge, SearchOptions(k=K)))
    sizes = f"{len(train[0]):,} / {len(test[0]):,}", f"{len(model.labels):,}"
    return [title, *sizes, *cells, f"{error:.3f}"]


def main() -> None:
    parser = docs_parser(__doc__)
    parser.add_argument("folder", type=Path, help="it has Packages.xz and Translation-*.bz2")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        rows = [measure(*each, Path(name, "names.tsv")) for each in make_sets(arguments.folder)]
    publish({"languages": table([_HEADER, *rows])}, arguments.docs, SOURCES_PAGE)


if __name__ == "__main__":
    main()
