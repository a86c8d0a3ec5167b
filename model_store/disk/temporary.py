"""Temporary files and folders that do not pile up, even after `kill -9`.

Each has a locked file beside it, and the system drops a lock however its holder ends. So one whose
lock is free is a leftover. It does not bear the lock itself, since NFS shares no lock on a folder,
and SMB keeps readers out of a locked file.
"""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

_LOCK_NAME, _DIGITS = ".parabel-{}.lock", 16


@contextlib.contextmanager
def temporary_path(parent: Path) -> Iterator[Path]:
    """A new name for a file or a folder. Whatever has it afterwards is removed."""
    while True:
        lock = parent / _LOCK_NAME.format(secrets.token_hex(_DIGITS // 2))
        with lock.open("xb") as held:
            try:
                with contextlib.suppress(OSError):  # without locks, nothing counts as a leftover
                    fcntl.flock(held, fcntl.LOCK_EX)
                if lock.exists():  # else it was taken for a leftover just before it was locked
                    yield _guarded_by(lock)
                    return
            finally:
                _remove(lock)


def remove_leftovers(parent: Path) -> None:
    """Those of writers that are still at work stay."""
    for lock in parent.glob(_LOCK_NAME.format("[0-9a-f]" * _DIGITS)):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            held = os.open(lock, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            stack.callback(os.close, held)
            fcntl.flock(held, fcntl.LOCK_SH | fcntl.LOCK_NB)
            _remove(lock)


def _guarded_by(lock: Path) -> Path:
    return lock.with_suffix(".tmp")


def _remove(lock: Path) -> None:
    """If anything stays, so does the lock's file, which leads a later writer to it."""
    path = _guarded_by(lock)
    with contextlib.suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        path.unlink(missing_ok=True)
        lock.unlink()
