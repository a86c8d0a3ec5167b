"""What every writer of a store does: hold its lock, and replace its ledger."""

import contextlib
import fcntl
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from model_store.disk.atomic import atomic_write
from model_store.disk.temporary import remove_leftovers
from model_store.errors import StoreError
from model_store.store.ledger import LEDGER_NAME, MODELS_NAME, Ledger

_LOCK_NAME = "store.lock"


@contextlib.contextmanager
def writing(store: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold the writers' lock. The system drops it when its holder dies."""
    try:
        (store / MODELS_NAME).mkdir(parents=True, exist_ok=True)
        with (store / _LOCK_NAME).open("ab") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            remove_leftovers(store / MODELS_NAME)
            yield
    except OSError as error:
        raise StoreError(f"{store}: cannot write to the store: {error.strerror}") from None


def write_ledger(store: Path, ledger: Ledger) -> None:
    with atomic_write(store / LEDGER_NAME, scratch=store / MODELS_NAME) as file:
        file.write(msgspec.json.format(msgspec.json.encode(ledger)) + b"\n")
