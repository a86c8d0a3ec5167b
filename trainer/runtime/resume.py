"""The folder of `--work-dir`, in which a run finds what an earlier one finished."""

import contextlib
import fcntl
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec
import xxhash

from model_store.disk.atomic import atomic_write
from model_store.disk.temporary import remove_leftovers
from model_store.disk.urls import refuse_url
from model_store.errors import ModelError, OptionError
from model_store.model.container import map_container
from model_store.model.settings import FixedTrees, Settings
from trainer.runtime.arrays_on_disk import ArraysOnDisk

# Nothing else in the user's folder is touched. The readers skip names that start with `_`.
_OWN = "_parabel"
_LOCK, _RUN, _SCRATCH = "lock", "run.json", "scratch"


class _Run(msgspec.Struct):
    """All that the bytes of a run's files follow from."""

    release: str
    settings: dict[str, object]
    data: str | None = None  # its fingerprint, once it is read


class WorkFolder:
    def __init__(self, own: Path, run: _Run) -> None:
        self._own, self._run = own, run
        self.scratch = own / _SCRATCH  # for what no later run can use
        self._resumes(run)  # to refuse other settings now, and not after the data is read

    def disk(self, fingerprint: str) -> tuple[ArraysOnDisk, int]:
        """For the run on this data. Also gives how many finished files it holds."""
        run = msgspec.structs.replace(self._run, data=fingerprint)
        record = msgspec.json.encode(run)
        # A worker that is still busy for another run cannot write in a folder of this name.
        folder = self._own / xxhash.xxh3_128_hexdigest(record)
        if not self._resumes(run):
            for other in set(self._own.glob("*/")) - {self.scratch}:
                shutil.rmtree(other, ignore_errors=True)
            with atomic_write(self._own / _RUN) as file:
                file.write(record)
        folder.mkdir(exist_ok=True)
        return ArraysOnDisk(folder), _keep_sound_files(folder)

    def _resumes(self, ours: _Run) -> bool:
        """Whether it holds an unfinished run. It raises if that run differs."""
        try:
            theirs = msgspec.json.decode((self._own / _RUN).read_bytes(), type=_Run)
        except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
            return False
        if difference := _difference(ours, theirs):
            raise OptionError(
                f"{self._own.parent}: it holds an unfinished run {difference}; run that again to "
                f"finish it, or delete {self._own}, or name another --work-dir"
            )
        return True


@contextlib.contextmanager
def work_folder(given: Path, release: str, settings: Settings) -> Iterator[WorkFolder]:
    """It is made if need be, and its work is removed only if the run succeeds."""
    refuse_url(given)
    own = given.absolute() / _OWN
    with _claim(given, own):
        try:
            asked = msgspec.structs.asdict(settings)
            # Unless the user gave `trees`, training may choose fewer, so that is another run.
            unset = {} if isinstance(settings, FixedTrees) else {"trees": None}
            yield WorkFolder(own, _Run(release, asked | unset))
            (own / _RUN).unlink(missing_ok=True)
        finally:
            shutil.rmtree(own / _SCRATCH if (own / _RUN).exists() else own, ignore_errors=True)


def _claim(given: Path, own: Path) -> BinaryIO:
    """Lock the folder. The system releases the lock when the process ends, even by a kill."""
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
                f"{given}: cannot work in it: {error.strerror}; give --work-dir a writable folder "
                "with room"
            ) from None
        on_failure.pop_all()
    return lock


def _difference(ours: _Run, theirs: _Run) -> str | None:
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
