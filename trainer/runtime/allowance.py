"""The cores and the memory that this process may use: the machine's, or its control group's."""

import contextlib
import functools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path

_SELF = Path("/proc/self")


def count_cores() -> int:
    """A part of a core counts as one, so that all of a quota is used."""
    has_affinity = hasattr(os, "sched_getaffinity")
    n_cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min(n_cores, _cpu_quota(_SELF)))


def count_memory() -> int:
    """In bytes."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for group in _groups(_SELF, "memory"):
        sizes += _numbers(group / "memory.max") + _numbers(group / "memory.limit_in_bytes")
        # Only version 1 tells of a limit that is above the groups which a container can see.
        stat = _read(group / "memory.stat")
        sizes += map(int, re.findall(r"(?m)^hierarchical_memory_limit (\d+)$", stat))
    return min(sizes)


@functools.cache  # every `predict_many` asks
def _cpu_quota(process: Path) -> float:
    """In cores."""
    quotas = [math.inf]
    for group in _groups(process, "cpu"):
        of_version_1 = _numbers(group / "cpu.cfs_quota_us") + _numbers(group / "cpu.cfs_period_us")
        if len(times := _numbers(group / "cpu.max") or of_version_1) == 2:
            quotas.append(times[0] / times[1])
    return min(quotas)


def _groups(process: Path, controller: str) -> Iterator[Path]:
    """The folders of its own groups and of those above them, whose limits all apply."""
    own = {}
    for names, path in re.findall(r"(?m)^\d+:([^:\n]*):(.*)$", _read(process / "cgroup")):
        if not names or controller in names.split(","):
            own["cgroup" if names else "cgroup2"] = Path(path)
    mounts = r"(?m)^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S* (\S+)$"
    for root, top, kind, options in re.findall(mounts, _read(process / "mountinfo")):
        if kind in own and (kind == "cgroup2" or controller in options.split(",")):
            # A container's mount starts at its own group, for which `cgroup` may give another path.
            below = Path()
            with contextlib.suppress(ValueError):
                below = own[kind].relative_to(_unescaped(root))
            if ".." not in below.parts:
                yield from (Path(_unescaped(top), step) for step in (below, *below.parents))


def _unescaped(path: str) -> str:
    """The kernel writes a mount's spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _numbers(path: Path) -> list[int]:
    """It leaves out `max` and -1, which both mean no limit."""
    return [int(word) for word in _read(path).split() if word.isdecimal()]


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""
