"""Step marks for a loop that has none, and each step's arm. Both are harmless outside stepdiff.

`record` makes this file importable; copy it beside a job that also runs without.
"""

from __future__ import annotations

import atexit
import ctypes
import functools
import os
import time
from collections.abc import Callable

__all__ = ["arm", "step"]

_SAMPLE_EVERY_S = 0.05
_MOST_TIME_SHARE = 0.0005
_LONGEST_PAUSE_S = 1.0
_samplers: list[Callable[[], None]] = []
_next_sample = 0.0


@functools.lru_cache(maxsize=None)
def _library() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(os.environ["STEPDIFF_LIBRARY"])
    except (KeyError, OSError):
        return None


def _tell(function: str, *numbers: int) -> None:
    """Calls one of the functions of stepdiff.h."""
    library = _library()
    if library is not None:
        getattr(library, f"stepdiff_{function}")(*map(ctypes.c_int64, numbers))


def _sample() -> None:
    for sampler in list(_samplers):
        try:
            sampler()
        except Exception:  # a framework that has changed must not fail the job
            _samplers.remove(sampler)


def _sample_now_and_then() -> None:
    """Asking a framework for its peaks is slow enough to show in short steps, so it is rationed."""
    global _next_sample
    began = time.monotonic()
    if began >= _next_sample:
        _sample()
        pause = (time.monotonic() - began) / _MOST_TIME_SHARE
        _next_sample = began + min(max(pause, _SAMPLE_EVERY_S), _LONGEST_PAUSE_S)


def _add_sampler(sampler: Callable[[], None]) -> None:
    _samplers.append(sampler)
    # Handlers run in reverse, so this comes before the framework shuts down.
    atexit.register(_sample)


def step(number: int | None = None) -> None:
    """Says that a step has just ended. Give the number that the job's log gives it."""
    _sample_now_and_then()
    _tell("step", -1 if number is None else int(number))


def arm() -> str:
    """The arm of the step that is running or about to run: "control" outside `sweep --in-run`.

    Call it in every step, and outside any function that is compiled or captured into a graph.
    """
    function = getattr(_library(), "stepdiff_arm", None)
    if function is None:
        return "control"
    function.restype = ctypes.c_char_p
    return os.fsdecode(function())
