"""A store in S3. Its models and catalogues are read from checked copies on the local disk."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import xxhash

from model_store.disk.atomic import atomic_write
from model_store.disk.checksum import CHECKSUM_SIZE, new_checksum
from model_store.disk.temporary import remove_leftovers
from model_store.errors import ModelError, StoreError
from model_store.kernels.cache_folder import cache_root
from model_store.store.storage.contract import (
    CATALOGUES_NAME,
    LEDGER_NAME,
    MODELS_NAME,
    Entry,
    OvertakenError,
    Stamped,
    Storage,
)
from model_store.store.storage.lease import Lease
from model_store.store.storage.s3 import Client


class Bucket(Storage):
    """The `copies` have the layout of a store. By default they are kept in the user's cache, so
    that a change of one bid does not download the model again.
    """

    def __init__(self, url: Path, copies: Path | None = None) -> None:
        self._client = client = Client(url)
        super().__init__(client.url)
        own_name = xxhash.xxh3_64_hexdigest(os.fsencode(f"{client.endpoint} {client.url}"))
        self.copies = copies or cache_root() / "buckets" / own_name
        self._ledger: Stamped | None = None
        self._lease: Lease | None = None

    def read_ledger(self) -> Stamped | None:
        self._ledger = ledger = self._client.get(LEDGER_NAME, self._ledger)
        return ledger

    def open(self, name: str) -> BinaryIO:
        """A copy is used only while the object is there, with the same size and time."""
        entry = self._client.head(name)
        with contextlib.suppress(FileNotFoundError), contextlib.ExitStack() as on_failure:
            copy = on_failure.enter_context((self.copies / name).open("rb"))
            status = os.fstat(copy.fileno())
            if (status.st_size, status.st_mtime) == (entry.n_bytes, _seconds(entry)):
                on_failure.pop_all()
                return copy
        with self._new_copy(name) as file:
            self._download(name, file)
            _give_time(file, entry)
            return Path(file.name).open("rb")  # before another command can clear it out

    def list(self, folder: str) -> dict[str, Entry]:
        return self._client.list(folder)

    @contextlib.contextmanager
    def writing(self, on_wait: Callable[[], None]) -> Iterator[None]:
        self._lease = lease = Lease(self._client, on_wait)
        try:
            yield
        finally:
            lease.release()

    def replace_ledger(self, data: bytes, old: Stamped | None) -> None:
        lease, self._lease = self._lease, None  # nothing is removed while the outcome is unknown
        if not (lease and lease.renew()):
            raise OvertakenError
        try:
            written = self._client.put_if(LEDGER_NAME, data, old)
        except StoreError as error:
            raise StoreError(f"{error}; `parabel inspect` shows if the change was made") from None
        self._lease = lease
        if written is None:
            raise OvertakenError

    @contextlib.contextmanager
    def adding(self, name: str) -> Iterator[BinaryIO]:
        with self._new_copy(name) as file:
            yield file
            file.flush()
            self._client.upload(name, Path(file.name))
            _give_time(file, self._client.head(name))

    def remove(self, names: Collection[str]) -> None:
        """Without the lock, another writer may be about to name them. They then stay."""
        if names and self._lease and self._lease.renew():
            self._client.delete(names)

    def keep_copies(self, names: Collection[str]) -> None:
        remove_leftovers(self.copies)
        for folder in (MODELS_NAME, CATALOGUES_NAME):
            for path in (self.copies / folder).glob("*"):
                if f"{folder}/{path.name}" not in names:
                    with contextlib.suppress(OSError):
                        path.unlink()

    @contextlib.contextmanager
    def _new_copy(self, name: str) -> Iterator[BinaryIO]:
        try:
            self.copies.mkdir(0o700, parents=True, exist_ok=True)
            (self.copies / name).parent.mkdir(exist_ok=True)
            with atomic_write(self.copies / name, scratch=self.copies) as file:
                yield file
        except FileNotFoundError:
            raise
        except OSError as error:
            raise StoreError(
                f"{self.place_of(name)}: cannot keep a copy in {self.copies}: {error.strerror}"
            ) from None

    def _download(self, name: str, file: BinaryIO) -> None:
        checksum, tail = new_checksum(), b""
        for chunk in self._client.download(name):
            file.write(chunk)
            unsummed = tail + chunk
            checksum.update(memoryview(unsummed)[:-CHECKSUM_SIZE])
            tail = unsummed[-CHECKSUM_SIZE:]
        if not checksum.hexdigest() == tail.hex() == PurePosixPath(name).stem:
            raise ModelError("it is damaged (its checksum does not match its name)")


def _seconds(entry: Entry) -> int:
    return int(entry.written_at.timestamp())


def _give_time(file: BinaryIO, entry: Entry) -> None:
    file.flush()
    os.utime(file.name, (_seconds(entry), _seconds(entry)))
