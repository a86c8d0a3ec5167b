"""Whether a server's processes grow."""

import statistics
from collections.abc import Iterator

import psutil

# How far each may rise. The allocators keep a few megabytes and a few arenas in hand.
ALLOWED = {"private MB": 8, "open files": 1, "threads": 1, "mappings": 8}

Samples = dict[str, list[tuple[float, ...]]]  # of each process, in the order of `ALLOWED`


def take_sample(supervisor: psutil.Process, samples: Samples) -> None:
    processes = {"supervisor": supervisor}
    for i, worker in enumerate(supervisor.children(), 1):
        processes[f"worker {i}"] = worker
        processes |= {f"decoder {i}.{j}": each for j, each in enumerate(worker.children(), 1)}
    for name, process in processes.items():
        megabytes, mappings = process.memory_full_info().uss / 1e6, process.memory_maps(False)
        samples[name].append((megabytes, process.num_fds(), process.num_threads(), len(mappings)))


def early_and_late(samples: list[tuple[float, ...]]) -> Iterator[tuple[str, float, float]]:
    """The medians of the second quarter and of the last. In the first, things fill up."""
    quarter = -(-len(samples) // 4)
    for name, values in zip(ALLOWED, zip(*samples, strict=True), strict=True):
        early = values[len(samples) // 4 :][:quarter]
        yield name, statistics.median(early), statistics.median(values[-quarter:])


def growths(samples: Samples) -> list[str]:
    return [
        f"the {name} of {process} rose from {early:g} to {late:g}"
        for process, own in samples.items()
        for name, early, late in early_and_late(own)
        if late - early > ALLOWED[name]
    ]
