"""Whether one process's memory, descriptors and threads stay flat."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

PERIODS = 6
# What the allocator may keep, and what the definitions of the generator's dropped tables take.
MEMORY_SLACK = 1.15
MEGABYTE = 1 << 20


class Sample(NamedTuple):
    seconds: float
    resident_bytes: int
    descriptors: int
    threads: int


def sample(pid: int, seconds: float) -> Sample:
    home = Path(f"/proc/{pid}")
    pages = int((home / "statm").read_text().split()[1])
    counts = (len(os.listdir(home / folder)) for folder in ("fd", "task"))
    return Sample(seconds, pages * os.sysconf("SC_PAGE_SIZE"), *counts)


def floor(counts: Sequence[int]) -> int:
    """The count between copies, which a leak raises. The few below it come in mid-reconnect."""
    return sorted(counts)[len(counts) // 10]


class Period:
    def __init__(self, samples: list[Sample]) -> None:
        self.seconds, self.resident, self.descriptors, self.threads = zip(*samples, strict=True)

    def __str__(self) -> str:
        return (
            f"{self.seconds[-1] / 60:6.1f} {median(self.resident) / MEGABYTE:10.1f} "
            f"{max(self.resident) / MEGABYTE:8.1f} "
            f"{floor(self.descriptors):8}-{max(self.descriptors):<3}"
            f"{floor(self.threads):5}-{max(self.threads)}"
        )


HEADING = "minute  median MB  most MB  descriptors  threads"


def growth(periods: list[Period]) -> str | None:
    """What has grown by the last period. The first is for warming up."""
    early, last = periods[1], periods[-1]
    if median(last.resident) > median(early.resident) * MEMORY_SLACK:
        return "resident memory grows"
    if floor(last.descriptors) > floor(early.descriptors):
        return "descriptors leak"
    if floor(last.threads) > floor(early.threads):
        return "threads leak"
    return None
