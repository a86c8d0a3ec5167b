"""The log's folder. A file ends in `.part`, and is locked, until it is whole.

The system drops a lock however its holder ends, so a `.part` that is not locked is a dead worker's.
"""

import contextlib
import fcntl
import os
import secrets
import time
from pathlib import Path

from model_store.disk.temporary import temporary_path
from model_store.disk.urls import url_problem
from model_store.errors import OptionError

FILE_SECONDS = 60

_PARTS = "predictions-*.part"
_MODE = 0o640  # it holds what people typed
_STEP = 2**16


def check_folder(folder: Path) -> None:
    if problem := url_problem(folder):
        raise OptionError(f"--prediction-log: {problem}")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with temporary_path(folder):
            pass
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise OptionError(f"{folder}: cannot write the prediction log there: {reason}") from None


class Part:
    """A file that is being written. Any method may raise an `OSError`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        opened_at = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        self._path = folder / f"predictions-{opened_at}-{secrets.token_hex(6)}.part"
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_APPEND, _MODE)
        with contextlib.suppress(OSError):  # without locks, nothing is recovered
            fcntl.flock(self._file, fcntl.LOCK_EX)
        self.n_lines = 0  # that are whole

    @property
    def is_deleted(self) -> bool:
        return not os.fstat(self._file).st_nlink

    def write(self, data: bytes) -> None:
        """After a failure the file may end inside a line, so it must be finished."""
        while data:
            n_bytes = os.write(self._file, data)
            self.n_lines += data.count(b"\n", 0, n_bytes)
            data = data[n_bytes:]

    def finish(self) -> None:
        try:
            _finish(self._path, self._file)
        finally:
            os.close(self._file)


def recover(folder: Path) -> int:
    """Finish the files of dead workers, and count them."""
    n_files = 0
    for path in folder.glob(_PARTS):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            file = os.open(path, os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, file)
            status = os.fstat(file)
            # A new, empty file may be a live worker's, which has not locked it yet.
            if status.st_size or time.time() - status.st_mtime > FILE_SECONDS:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _finish(path, file)
                n_files += 1
    return n_files


def _finish(path: Path, file: int) -> None:
    """Cut it after its last whole line, and give it its name."""
    end = size = os.fstat(file).st_size
    while end:
        start = max(end - _STEP, 0)
        end = start + os.pread(file, end - start, start).rfind(b"\n") + 1
        if end > start:
            break
    if not end:
        path.unlink()
        return
    if end < size:
        os.ftruncate(file, end)
    os.fsync(file)
    path.rename(path.with_suffix(".jsonl"))
