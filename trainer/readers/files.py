"""Reading files of any format, one after another."""

import contextlib
import functools
import itertools
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from model_store.errors import DataError
from model_store.inputs.rows import Rows, Vectors
from model_store.wording import counted
from trainer.readers.annif import read_annif
from trainer.readers.dataset import Dataset, join_chunks
from trainer.readers.fasttext import read_fasttext
from trainer.readers.formats import format_by_name, open_lines, recognise
from trainer.readers.header import Header
from trainer.readers.jsonl import are_pairs, array_as_lines, read_jsonl
from trainer.readers.lines import take_head
from trainer.readers.matrices import read_matrix
from trainer.readers.options import ReadOptions
from trainer.readers.plain import read_plain
from trainer.readers.reading import Chunk, Reading, Report
from trainer.readers.text2text import read_text2text
from trainer.readers.xc import read_xc

if TYPE_CHECKING:
    from trainer.readers.tables.tables import Tables

_LINE_READERS = {
    "jsonl": read_jsonl,
    "fasttext": read_fasttext,
    "lines": read_plain,
    "annif": read_annif,
    "xc": read_xc,
    "svmlight": read_xc,
    "text2text": read_text2text,
}


def read_file(path: Path, options: ReadOptions) -> Dataset:
    return read_files([path], Reading(options, Report()))


def read_files(files: Sequence[Path], reading: Reading) -> Dataset:
    return join_chunks((chunk.dataset for chunk in stream_files(files, reading)), reading.folder)


def stream_files(files: Sequence[Path], reading: Reading) -> Generator[Chunk, None, None]:
    """Chunks that are not empty, and all of one kind. Click logs in a row are grouped as one."""
    if len(files) > 1 and reading.options.y is not None:
        raise DataError(f"--y has the labels of one matrix, and DATA is {len(files)} files")
    firsts: dict[str, tuple[Path, str]] = {}
    for path, chunk in _chunks(files, reading):
        if chunk.dataset.n_rows:
            for trait, kind in _traits(chunk.dataset.rows).items():
                first, theirs = firsts.setdefault(trait, (path, kind))
                if kind != theirs:
                    raise DataError(f"{path} has {kind}, but {first} has {theirs}; give one kind")
            yield chunk
    if not firsts:
        raise DataError(f"{describe_files(files)}: it has no rows")


def describe_files(files: Sequence[Path]) -> str:
    return f"{files[0]} and {len(files) - 1:,} more" if len(files) > 1 else str(files[0])


def _traits(rows: Rows) -> dict[str, str]:
    """What all of DATA must agree in. Dense vectors of two widths are from two encoders."""
    if not isinstance(rows, Vectors):
        return {"kind": "text"}
    return {"kind": "vectors"} | (
        {"width": f"vectors of {counted(rows.width, 'number')}"} if rows.dense else {}
    )


def _chunks(files: Sequence[Path], reading: Reading) -> Iterator[tuple[Path, Chunk]]:
    with contextlib.ExitStack() as stack:
        opened: list[Tables] = []

        def tables() -> "Tables":
            if not opened:
                # Importing DuckDB takes a third of a second, which other formats need not wait.
                from trainer.readers.tables.tables import open_tables

                opened.append(stack.enter_context(open_tables(reading)))
            return opened[0]

        def finish_log() -> Iterator[tuple[Path, Chunk]]:
            return opened[0].finish_log() if opened else iter([])

        for path, part in zip(files, _shares(files, reading), strict=True):
            if (chunks := _open(path, part, tables)) is not None:
                yield from finish_log()
                yield from zip(itertools.repeat(path), chunks)
        yield from finish_log()
        if reading.clicks:  # while the tables are there to name a line by
            reading.clicks.finish(reading.report)


def _open(path: Path, reading: Reading, tables: Callable[[], "Tables"]) -> Iterator[Chunk] | None:
    """None for an empty table, or a click log, whose rows come once no other log follows."""
    format = format_by_name(path, reading)
    if format == "matrix":
        return read_matrix(path, reading)
    if format == "parquet":
        return tables().read_parquet(path, reading)
    stage = "Reading"
    first, batches = open_lines(path, format, reading, lambda _, s: reading.progress(stage, s))
    found = recognise(path, format, first, reading)
    if found == "jsonl":
        objects = array_as_lines(batches)
        batches = itertools.chain([first := take_head(objects)], objects)
        is_grouped = (reading.labelled or reading.groups_pairs) and not reading.clicks
        if is_grouped and are_pairs(first, reading):
            stage = "Scanning"
            tables().read_pairs(path, batches, reading)
            return None
    if isinstance(found, Header):
        stage = "Scanning"  # a table's rows come only after a pass over all of it
        return tables().read_delimited(path, found, batches, reading, format == "xlsx")
    return None if found is None else _LINE_READERS[found](path, batches, reading)


def _shares(files: Sequence[Path], reading: Reading) -> Iterator[Reading]:
    """For each file, a reading whose progress is that of all the files, by their sizes."""
    sizes = [os.path.getsize(file) + 1 if os.path.isfile(file) else 1 for file in files]  # noqa: PTH113, PTH202
    total = sum(sizes)

    def progress(before: int, size: int, stage: str, share: float) -> None:
        reading.progress(stage, (before + share * size) / total)

    for size, end in zip(sizes, itertools.accumulate(sizes), strict=True):
        yield reading._replace(progress=functools.partial(progress, end - size, size))
