"""A text file's lines, with their numbers, in batches."""

import codecs
import gzip
import io
import itertools
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import webencodings

from model_store.errors import DataError, OptionError
from trainer.runtime.progress import Progress

MAX_LINE = 2**26  # characters
_BATCH = 2**22  # bytes
_MOST_LINES = 2**16  # in a batch
_HEAD_LINES = 100

Batch = list[tuple[int, str]]


def line_error(path: Path, number: int, problem: str) -> DataError:
    return DataError(f"{path}, line {number}: {problem}")


def read_batches(
    path: Path, encoding: str, progress: Progress, flag: str = "--encoding"
) -> Iterator[Batch]:
    """Every line, without its end, from a plain or gzipped file. No batch is empty.

    A byte order mark overrules the `encoding`, which is what `flag` gave.
    """
    characters, number = _decoder(encoding, flag), 0
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            binary = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
            decoder = io.IncrementalNewlineDecoder(characters, True)
            rest = ""
            while True:
                block = binary.read(_BATCH)
                text = rest + decoder.decode(block, final=not block)
                lines = text.split("\n")
                if len(lines[0]) > MAX_LINE:  # no other is longer than a block
                    problem = f"it has over {MAX_LINE:,} characters; write one row a line"
                    raise line_error(path, number + 1, problem)
                if "\ufeff" in text:  # files that were joined have it on later lines, too
                    lines = [line.removeprefix("\ufeff") for line in lines]
                rest = lines.pop() if block or not lines[-1] else ""
                for start in range(0, len(lines), _MOST_LINES):
                    yield list(enumerate(lines[start : start + _MOST_LINES], number + start + 1))
                number += len(lines)
                if not block:
                    break
                progress("Reading", file.tell() / size if size else 0.0)
    except UnicodeError as error:
        used = getattr(getattr(characters, "encoding", None), "name", encoding)
        if isinstance(error, UnicodeDecodeError):  # it knows its place in the block
            number += error.object[: error.start].decode(used, "replace").count("\n")
        problem = f"it is not {used} text; name its encoding, as in {flag} cp1252"
        raise line_error(path, number + 1, problem) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path}: not a whole gzip file ({error}); copy it again") from None
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror}") from None
    progress("Reading", 1.0)


def take_head(batches: Iterator[Batch]) -> Batch:
    """The first lines, by which a file is recognised. Batches that are all blank are skipped.

    A batch may be short because the next line is very long or has no end, so the next is added.
    """
    filled = itertools.dropwhile(lambda batch: not any(line.strip() for _, line in batch), batches)
    head = next(filled, [])
    return head + next(filled, []) if len(head) < _HEAD_LINES else head


def _decoder(encoding: str, flag: str) -> Any:
    try:
        "".encode(encoding)
    except (LookupError, ValueError):
        raise OptionError(f"{flag} {encoding!r} is not a known text encoding") from None
    codec = codecs.lookup(encoding)
    if codec.name.startswith("utf-32"):  # whose mark starts as UTF-16's does
        return codec.incrementaldecoder()
    return webencodings.IncrementalDecoder(webencodings.Encoding(encoding, codec), "strict")
