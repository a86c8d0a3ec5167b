"""How a long job tells whoever waits for it where it is."""

from collections.abc import Callable

# Called with a stage's name and the share of it that is done, from the thread that began the job.
Progress = Callable[[str, float], None]


def silent(stage: str, share: float) -> None:
    """The progress of a job that nobody watches."""
