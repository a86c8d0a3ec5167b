"""What every stage of training is given, and how a stage runs its tasks."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, as_completed
from typing import NamedTuple

from model_store.model.settings import Settings
from trainer.runtime.arrays_on_disk import ArraysOnDisk
from trainer.runtime.progress import Progress, silent
from trainer.runtime.spill import return_free_memory


class Task(NamedTuple):
    name: str  # of the one file that it writes
    work: int  # how long it takes, compared with the stage's other tasks
    run: Callable[[], None]  # it holds paths, ranges and settings, and can be pickled


class Job(NamedTuple):
    settings: Settings
    disk: ArraysOnDisk
    threads: Executor  # for work on arrays that this process holds
    workers: Executor  # for tasks, which may run on other machines
    progress: Progress = silent

    def start(self, name: str, run: Callable[[], None]) -> Future[None]:
        """Hand a worker the task that writes this file."""
        return self.workers.submit(_run_unless_done, self.disk, name, run)

    def run(self, stage: str, tasks: Sequence[Task]) -> None:
        """Run the tasks whose files are missing, the longest first, and wait for them."""
        return_free_memory()
        names, total = self.disk.names(), sum(task.work for task in tasks) or 1
        missing = sorted((task for task in tasks if task.name not in names), key=lambda t: -t.work)
        running = {self.start(task.name, task.run): task.work for task in missing}
        done = total - sum(running.values())
        self.progress(stage, done / total)
        for future in as_completed(running):
            future.result()
            done += running.pop(future)
            self.progress(stage, done / total)


def _run_unless_done(disk: ArraysOnDisk, name: str, run: Callable[[], None]) -> None:
    """Dask runs a dead worker's finished tasks again, until their futures are freed."""
    if name not in disk.names():
        run()
