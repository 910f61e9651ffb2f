"""Seconds spent in each stage of a run."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Stopwatch:
    """A stage's time adds up over its visits, and leaves out stages that ran inside it.

    `before_stage` is called as each stage begins.
    """

    def __init__(self, before_stage: Callable[[], None] = lambda: None) -> None:
        self._before_stage = before_stage
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, stage: str) -> Iterator[None]:
        began, counted = time.perf_counter(), sum(self.seconds.values())
        self._before_stage()
        yield
        inner = sum(self.seconds.values()) - counted
        self.seconds[stage] += time.perf_counter() - began - inner

    def metrics(self) -> dict[str, float]:
        return {f"seconds/{stage}": round(spent, 4) for stage, spent in self.seconds.items()}
