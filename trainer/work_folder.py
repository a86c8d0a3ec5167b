"""The folder of `--work-dir`, in which a run finds what an earlier one finished."""

import contextlib
import fcntl
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
import xxhash

from model_store.atomic import atomic_write
from model_store.container import map_container
from model_store.errors import ModelError, OptionError
from model_store.settings import Settings
from model_store.temporary import remove_leftovers
from trainer.scratch import scratch_folder
from trainer.workspace import Workspace

# Nothing else in the user's folder is touched. A folder of DATA is read without names like this.
_OWN = "_parabel"
_LOCK, _RUN, _SCRATCH = "lock", "run.json", "scratch"


class Run(msgspec.Struct):
    """All that the bytes of a run's files follow from."""

    release: str
    settings: dict[str, object]
    data: str | None = None  # its fingerprint, once it is read


class WorkFolder(NamedTuple):
    scratch: Path  # for what no later run can use
    kept: Path | None = None  # for what one can

    def check(self, release: str, settings: Settings, data: str | None = None) -> Run:
        """Raise if it holds the work of a run that differs."""
        ours, theirs = Run(release, msgspec.structs.asdict(settings), data), self._earlier_run()
        if theirs is not None and (difference := _difference(ours, theirs)):
            assert self.kept is not None
            raise OptionError(
                f"{self.kept.parent}: it holds an unfinished run {difference}; run that again to "
                f"finish it, or delete {self.kept}, or name another --work-dir"
            )
        return ours

    def workspace(self, run: Run) -> tuple[Workspace, int]:
        """For a run that passed `check`. Also gives how many finished files it holds."""
        assert self.kept is not None
        record = msgspec.json.encode(run)
        # A worker that is still busy for another run cannot write in a folder of this name.
        folder = self.kept / xxhash.xxh3_128_hexdigest(record)
        if self._earlier_run() is None:
            for other in set(self.kept.glob("*/")) - {self.scratch}:
                shutil.rmtree(other, ignore_errors=True)
            with atomic_write(self.kept / _RUN) as file:
                file.write(record)
        folder.mkdir(exist_ok=True)
        return Workspace(folder), _keep_sound_files(folder)

    def _earlier_run(self) -> Run | None:
        if self.kept is None:
            return None
        try:
            return msgspec.json.decode((self.kept / _RUN).read_bytes(), type=Run)
        except (FileNotFoundError, msgspec.DecodeError):
            return None


@contextlib.contextmanager
def work_folder(given: Path | None) -> Iterator[WorkFolder]:
    """A given folder is made if need be, and its work is removed only if the run succeeds."""
    if given is None:
        with scratch_folder() as scratch:
            yield WorkFolder(scratch)
        return
    own = given.absolute() / _OWN
    with _claim(given, own):
        try:
            yield WorkFolder(own / _SCRATCH, own)
            (own / _RUN).unlink(missing_ok=True)
        finally:
            shutil.rmtree(own / _SCRATCH if (own / _RUN).exists() else own, ignore_errors=True)


def _claim(given: Path, own: Path) -> BinaryIO:
    """The lock goes with the process, however that ends."""
    with contextlib.ExitStack() as on_failure:
        try:
            own.mkdir(parents=True, exist_ok=True)
            lock = on_failure.enter_context((own / _LOCK).open("ab"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(own / _SCRATCH, ignore_errors=True)
            (own / _SCRATCH).mkdir(exist_ok=True)
        except BlockingIOError:
            raise OptionError(
                f"{given}: another run is using it; wait for that, or name another --work-dir"
            ) from None
        except OSError as error:
            raise OptionError(
                f"{given}: cannot work in it: {error.strerror}; give --work-dir a writable folder"
            ) from None
        on_failure.pop_all()
    return lock


def _difference(ours: Run, theirs: Run) -> str | None:
    if ours.release != theirs.release:
        return f"by Parabel {theirs.release}, and this is {ours.release}"
    for name, value in ours.settings.items():
        if (other := theirs.settings.get(name)) != value:
            return f"with `{name}` {_shown(other)}, not {_shown(value)}"
    return None if ours.data in (None, theirs.data) else "on other data"


def _shown(value: object) -> str:
    return "unset" if value is None else str(value)


def _keep_sound_files(folder: Path) -> int:
    """Files are not synced, so a power cut may leave one damaged. Gives how many are whole."""
    remove_leftovers(folder)
    n_sound = 0
    for path in folder.iterdir():
        if path.is_dir():
            n_sound += _keep_sound_files(path)
            continue
        try:
            with path.open("rb") as file:
                map_container(file)
            n_sound += 1
        except (ModelError, FileNotFoundError):  # a worker may just have renamed its file
            path.unlink(missing_ok=True)
    return n_sound
