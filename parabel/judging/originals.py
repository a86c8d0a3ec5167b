"""Finding a few rows' ids and texts as written, which are not kept when test data is read."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from model_store.errors import DataError
from model_store.inputs.rows import Rows
from model_store.inputs.strings import Strings, string_at
from model_store.inputs.text import normalise
from parabel.judging.judge import Judge
from trainer.readers.files import stream_files
from trainer.readers.options import ReadOptions
from trainer.readers.paths import list_files
from trainer.readers.reading import Reading, Report


class Original(NamedTuple):
    number: int  # among all the data's rows, from 1
    id: str | None
    text: str | None  # normalised, where the format gives no other; None for a vector


def find_originals(
    judge: Judge, rows: Collection[int], paths: Sequence[Path], options: ReadOptions
) -> dict[int, Original]:
    """Read the files again, as far as the last of the judge's `rows`."""
    places = {int(judge.cases.places[row]): row for row in rows}
    texts = {row: _text_at(judge.rows, row) for row in rows}
    ids: dict[int, str | None] = {}
    last = max(places, default=0)
    for place, (text, id) in enumerate(_read_again(paths, options, judge.threads) if rows else ()):
        if place in places and text == texts[places[place]]:
            ids[places[place]] = id
        if place == last:
            break
    written = _as_written({text for text in texts.values() if text}, paths, options, judge.threads)
    originals = {}
    for place, row in places.items():
        text, id = texts[row], ids.get(row)
        is_text = id is not None and normalise(id) == text  # as in a click log without ids
        shown = None if text is None else written.get(text, text.decode())
        originals[row] = Original(place + 1, None if is_text else id, shown)
    return originals


def _as_written(
    wanted: set[bytes], paths: Sequence[Path], options: ReadOptions, threads: int
) -> dict[bytes, str]:
    """Readers keep an id as it is, so the text's column is read as the id."""
    columns, written = options.text_column or ("text",), dict[bytes, str]()
    if wanted and len(columns) == 1:
        for text, id in _read_again(paths, replace(options, id_column=columns[0]), threads):
            if text is not None and text in wanted and id and normalise(id) == text:
                written.setdefault(text, id)
                if len(written) == len(wanted):
                    break
    return written


def _read_again(
    paths: Sequence[Path], options: ReadOptions, threads: int
) -> Iterator[tuple[bytes | None, str | None]]:
    """Each row's normalised text and its id; or nothing, from data that cannot be read that way."""
    reading = Reading(options, Report(), labelled=False, threads=threads, groups_pairs=True)
    with contextlib.suppress(DataError):
        files = list_files(paths, reading)
        if all(file.is_file() for file in files):  # a pipe cannot be read twice
            with contextlib.closing(stream_files(files, reading)) as chunks:
                for dataset, ids in chunks:
                    for i in range(dataset.n_rows):
                        yield _text_at(dataset.rows, i), ids[i] if ids else None


def _text_at(rows: Rows, i: int) -> bytes | None:
    return string_at(rows, i) if isinstance(rows, Strings) else None
