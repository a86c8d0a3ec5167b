"""A text file's lines, with their numbers, in batches."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from model_store.errors import DataError, OptionError
from trainer.progress import Progress

MAX_LINE = 2**26  # characters
_BATCH = 2**22

Batch = list[tuple[int, str]]


def line_error(path: Path, number: int, problem: str) -> DataError:
    return DataError(f"{path}, line {number}: {problem}")


def read_batches(path: Path, encoding: str, progress: Progress) -> Iterator[Batch]:
    """Every line, without its end, from a plain or gzipped file. No batch is empty."""
    codec, number = _codec(encoding), 0
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size if file.seekable() else 0
            binary = gzip.GzipFile(fileobj=file) if path.suffix.lower() == ".gz" else file
            with io.TextIOWrapper(binary, codec) as text:
                batch: Batch = []
                filled = 0
                while line := text.readline(MAX_LINE + 1):
                    number += 1
                    if len(line) > MAX_LINE:
                        problem = f"it has over {MAX_LINE:,} characters; write one row a line"
                        raise line_error(path, number, problem)
                    # Files that were joined with `cat` have a byte order mark on later lines, too.
                    batch.append((number, line.removeprefix("\ufeff").removesuffix("\n")))
                    filled += len(line) + 64
                    if filled >= _BATCH:
                        yield batch
                        batch, filled = [], 0
                        progress("Reading", file.tell() / size if size else 0.0)
                if batch:
                    yield batch
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):  # the decoder runs ahead of `readline`
            number += error.object[: error.start].decode(codec, "replace").count("\n")
        problem = f"it is not {encoding} text; name its encoding, as in --encoding cp1252 or utf-16"
        raise line_error(path, number + 1, problem) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"{path}: not a whole gzip file ({error}); copy it again") from None
    except OSError as error:
        raise DataError(f"{path}: cannot read it: {error.strerror}") from None
    progress("Reading", 1.0)


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise OptionError(f"--encoding {encoding!r} is not a known text encoding") from None
    return codecs.lookup(encoding).name
