"""A store on a local or mounted disk. Writers take turns by `flock`, and rename files in."""

import contextlib
import fcntl
from collections.abc import Callable, Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

from model_store.disk.atomic import atomic_write
from model_store.disk.files import open_file
from model_store.disk.temporary import remove_leftovers
from model_store.errors import StoreError
from model_store.store.storage.contract import (
    LEDGER_NAME,
    LOCK_NAME,
    MODELS_NAME,
    Entry,
    OvertakenError,
    Stamped,
    Storage,
)


class Folder(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self.path, self._scratch = path, path / MODELS_NAME

    def read_ledger(self) -> Stamped | None:
        path = self.path / LEDGER_NAME
        try:
            return Stamped(path.read_bytes())
        except FileNotFoundError:
            return None
        except NotADirectoryError:
            raise StoreError(f"{self}: not a store; a store is a folder") from None
        except OSError as error:
            raise StoreError(f"{path}: cannot read it: {error.strerror}") from None

    def open(self, name: str) -> BinaryIO:
        return open_file(self.path / name)

    def list(self, folder: str) -> dict[str, Entry]:
        entries = {}
        for path in (self.path / folder).glob("[!.]*"):
            with contextlib.suppress(FileNotFoundError):  # a link to nowhere
                status = path.stat()
                written_at = datetime.fromtimestamp(status.st_mtime, UTC)
                entries[f"{folder}/{path.name}"] = Entry(status.st_size, written_at)
        return entries

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None]) -> Iterator[None]:
        self._scratch.mkdir(parents=True, exist_ok=True)
        with (self.path / LOCK_NAME).open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            remove_leftovers(self._scratch)
            yield

    def replace_ledger(self, data: bytes, old: Stamped | None) -> None:
        if self.read_ledger() != old:
            raise OvertakenError
        with atomic_write(self.path / LEDGER_NAME, scratch=self._scratch) as file:
            file.write(data)

    @contextlib.contextmanager
    def adding(self, name: str) -> Iterator[BinaryIO]:
        (self.path / name).parent.mkdir(exist_ok=True)
        with atomic_write(self.path / name, scratch=self._scratch) as file:
            yield file
            Path(file.name).chmod(Path(file.name).stat().st_mode & 0o444)  # read-only

    def remove(self, names: Collection[str]) -> None:
        for name in names:
            (self.path / name).unlink(missing_ok=True)

    def keep_copies(self, names: Collection[str]) -> None:
        """A folder's files are read in place."""
