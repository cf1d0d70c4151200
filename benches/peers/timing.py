"""Jobs, and the best of their alternating repeats."""

import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import inf
from resource import RUSAGE_CHILDREN, getrusage


@dataclass(eq=False)
class Job:
    """`run` does `amount` units of work. It may return the CPU seconds of the part that counts."""

    name: str
    amount: float
    unit: str
    run: Callable[[], float | None]
    # Runs before each repeat, untimed.
    prepare: Callable[[], None] = lambda: None
    cpu_seconds: float = field(default=inf, init=False)
    wall_seconds: float = field(default=inf, init=False)

    def measure(self) -> None:
        self.prepare()
        cpu, wall = cpu_clock(), time.perf_counter()
        own_cpu_seconds = self.run()
        self.wall_seconds = min(self.wall_seconds, time.perf_counter() - wall)
        self.cpu_seconds = min(self.cpu_seconds, own_cpu_seconds or cpu_clock() - cpu)

    def rate(self, by_wall_time: bool = False) -> float:
        return self.amount / (self.wall_seconds if by_wall_time else self.cpu_seconds)


def cpu_clock() -> float:
    """User and system time of all threads of this process and of its finished children."""
    children = getrusage(RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def alternate(jobs: Iterable[Job], repeats: int) -> None:
    """Every job runs once in each round, so that a slow spell of the machine hits all alike."""
    distinct = list(dict.fromkeys(jobs))
    for repeat in range(repeats):
        note(f"Round {repeat + 1} of {repeats}, load average {os.getloadavg()[0]:.1f}")
        for job in distinct:
            job.measure()
