"""A case, as the C suite described it."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
PeerTimes = dict[str, float]  # median microseconds, by the peer's name (one word)

MIN_SAMPLES = 5


@dataclass
class Case:
    name: str
    parameters: dict[str, str]
    inputs: dict[str, bytes]
    threads: int  # as many as our own code has
    seconds: float

    def integers(self, *names: str) -> list[int]:
        return [int(self.parameters[name]) for name in names]

    def array(self, name: str, dtype: npt.DTypeLike, *shape: int) -> Array:
        """A copy of an input. It is flat unless a shape is given."""
        return np.frombuffer(self.inputs[name], dtype).reshape(shape or -1).copy()

    def wall_time(self, call: Callable[[], object], warm_ups: int = 2, min_samples: int = MIN_SAMPLES) -> float:
        """The median microseconds of a call, after a few that do not count."""
        for _ in range(warm_ups):
            call()
        samples: list[float] = []
        until = time.perf_counter() + self.seconds
        while len(samples) < min_samples or time.perf_counter() < until:
            start = time.perf_counter()
            call()
            samples.append(time.perf_counter() - start)
        return statistics.median(samples) * 1e6


def require_close(what: str, found: Array, expected: Array, tolerance: float) -> None:
    """Fails unless the relative L2 error is within the tolerance: a ratio means nothing if the work differs."""
    found, expected = found.astype(np.float64).ravel(), expected.astype(np.float64).ravel()
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    if not error <= tolerance:
        raise ValueError(f"{what} differs from our result by {error:.1e}")
