"""Telling a file's format from its name and, where that leaves a choice, from its first lines."""

import itertools
import re
from pathlib import Path

from model_store.errors import DataError
from trainer.readers.annif import is_annif
from trainer.readers.fasttext import is_fasttext
from trainer.readers.header import Header, find_header
from trainer.readers.lines import Batch
from trainer.readers.options import Format
from trainer.readers.reading import Reading
from trainer.readers.xc import is_xc

# None is for an extension that several formats use.
EXTENSIONS: dict[str, Format | None] = {
    ".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".tsv": None, ".parquet": "parquet",
    ".txt": None, ".svm": "svmlight", ".libsvm": "svmlight", ".svmlight": "svmlight",
    ".npz": "matrix", ".npy": "matrix",
}  # fmt: skip
_SAMPLE_LINES = 20
JSON_OBJECT = re.compile(r"""\s*\{\s*(["'}]|$)""")


def extension_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_by_name(path: Path, reading: Reading) -> Format | None:
    options, extension = reading.options, extension_of(path)
    named = options.format or EXTENSIONS.get(extension)
    if options.y is not None and reading.labelled:
        if named not in (None, "matrix", "xc", "svmlight"):
            raise DataError(f"{path}: --y is for a matrix, and {named} holds its own labels")
        return "matrix"
    if named is None and extension not in EXTENSIONS:
        raise DataError(
            f"{path}: the format is not known from its name; Parabel reads "
            f"{', '.join(EXTENSIONS)}, or say which with --format"
        )
    return named


def recognise(
    path: Path, named: Format | None, first: Batch, reading: Reading
) -> Format | Header | None:
    """A text file's format or, if it is a table, its header. An empty table has none.

    More than one line is looked at, since the first may be a title, or a row with no label.
    """
    if named is not None:
        return find_header(path, first, named, reading) if named in ("csv", "tsv") else named
    lines = list(itertools.islice((line for _, line in first if line.strip()), _SAMPLE_LINES))
    is_tsv = extension_of(path) == ".tsv"
    if not is_tsv and lines and JSON_OBJECT.match(lines[0]):
        return "jsonl"
    marked = _format_by_labels(lines)
    try:
        header = find_header(path, first, "tsv", reading)
    except DataError:  # what makes a bad header may make a good row
        if marked is None:
            raise
        return marked
    is_tabbed = header is not None and header.separator == "\t"
    is_sure = header is not None and not header.columns.missing and not header.is_lone
    if marked and not (is_tabbed and is_sure):
        return marked
    if is_tsv or is_sure:
        return header
    uncommented = [line for line in lines if not line.lstrip().startswith("#")]
    if uncommented and 2 * sum(map(is_xc, uncommented)) >= len(uncommented):
        return "xc"
    if header and all(header.separator in line for line in lines[-3:]):  # it lacks a name
        return header if is_tabbed or reading.labelled else "lines"
    return "xc" if reading.labelled else "lines"


def _format_by_labels(lines: list[str]) -> Format | None:
    if any(map(is_fasttext, lines)):
        return "fasttext"
    return "annif" if any(map(is_annif, lines)) else None
