"""What only JAX knows: its annotations, its allocator's peaks, and when it compiles or profiles."""

from __future__ import annotations

import os
import sys
from typing import Any

import _stepdiff_scopes as scopes
from stepdiff import _add_sampler, _sample_now_and_then, _tell

jax: Any = sys.modules["jax"]


def _sample() -> None:
    # Asking for devices would start a backend that the job may not want.
    if not jax._src.xla_bridge.backends_are_initialized():
        return
    for device in jax.local_devices():
        stats = device.memory_stats() if device.platform == "gpu" else None
        if stats and "peak_bytes_in_use" in stats:
            peaks = stats["peak_bytes_in_use"], stats.get("peak_pool_bytes", -1)
            _tell("allocator_peak", device.local_hardware_id, *peaks)


class _RankTeller:
    told = False

    def __call__(self) -> None:
        if not self.told and jax._src.xla_bridge.backends_are_initialized():
            self.told = True
            if jax.process_count() > 1:
                _tell("rank", jax.process_index(), jax.process_count())


class _Hlo:
    """XLA gives the names of its instructions either to NVTX or to its own profiler, for good."""

    COST = "with --ops, this profile of JAX's own lacks the names of HLO instructions"
    is_named = False

    @classmethod
    def name_unless_pgle(cls, bridge: Any) -> None:
        start_backend = bridge._init_backend

        def decide_first(platform: str) -> Any:
            if jax.config.jax_enable_pgle:
                reason = b"no HLO names were recorded, because PGLE needs them for itself"
                scopes.library.stepdiff_hook_cannot_record(reason)
            else:
                cls.is_named = True
                scopes.library.stepdiff_hook_name_hlo()
            return start_backend(platform)

        bridge._init_backend = decide_first


def _follow_sessions(profiler: Any) -> None:
    """PGLE and jax.profiler.trace both go through this one class."""
    real = profiler.ProfilerSession

    class ProfilerSession:
        _has_yielded = False

        def __init__(self, *arguments: Any, **options: Any) -> None:
            if _Hlo.is_named:
                print(f"stepdiff: warning: {_Hlo.COST}", file=sys.stderr)
            _tell("yield")
            self._has_yielded = True
            try:
                self._session = real(*arguments, **options)
            except BaseException:
                self._resume()
                raise

        def _resume(self) -> None:
            if self._has_yielded:
                self._has_yielded = False
                _tell("resume")

        def __getattr__(self, name: str) -> Any:
            found = getattr(self.__dict__.get("_session"), name)
            if not name.startswith("stop"):
                return found

            def stop(*arguments: Any, **options: Any) -> Any:
                try:
                    return found(*arguments, **options)
                finally:
                    self._resume()

            return stop

    profiler.ProfilerSession = ProfilerSession


def _follow_annotations(annotation: Any) -> None:
    make, enter, leave = annotation.__init__, annotation.__enter__, annotation.__exit__

    def make_numbered(self: Any, name: str, **options: Any) -> None:
        make(self, name, **options)
        number = options.get("step_num")
        # Reading a number from the device would wait for it.
        is_on_host = hasattr(number, "__index__") and not isinstance(number, jax.Array)
        self._stepdiff_number = int(number) if number is not None and is_on_host else -1

    def enter_step(self: Any) -> Any:
        _tell("step_begin", self._stepdiff_number)
        return enter(self)

    def leave_step(self: Any, *error: Any) -> Any:
        _sample_now_and_then()
        _tell("step_end")
        return leave(self, *error)

    annotation.__init__ = make_numbered
    annotation.__enter__ = enter_step
    annotation.__exit__ = leave_step


def _follow_ranges() -> None:
    """Only the public name is replaced, since JAX annotates its own functions with the private."""
    ranges = scopes.Nested(scopes.RANGE)

    class TraceAnnotation(jax.profiler.TraceAnnotation):
        def __init__(self, name: str, **options: Any) -> None:
            super().__init__(name, **options)
            self._stepdiff_name = str(name)

        def __enter__(self) -> Any:
            ranges.begin(self._stepdiff_name)
            return super().__enter__()

        def __exit__(self, *error: Any) -> Any:
            ranges.end()
            return super().__exit__(*error)

    jax.profiler.TraceAnnotation = TraceAnnotation


def _follow_compiler(timer: Any) -> None:
    """JAX times its tracing, lowering and compiling with this one context manager."""
    compiling = scopes.Nested(scopes.COMPILE)
    enter, leave = timer.__enter__, timer.__exit__

    def enter_scope(self: Any) -> Any:
        compiling.begin(str(self.fun_name))
        return enter(self)

    def leave_scope(self: Any, *error: Any) -> Any:
        compiling.end()
        return leave(self, *error)

    timer.__enter__, timer.__exit__ = enter_scope, leave_scope


def install(_: object) -> None:
    profiler = jax._src.profiler
    _follow_sessions(getattr(profiler, "_profiler", None) or profiler.xla_client.profiler)
    _follow_annotations(profiler.StepTraceAnnotation)
    _add_sampler(_sample)
    _add_sampler(_RankTeller())
    scopes.follow_collections()
    _follow_ranges()
    if os.environ.get("STEPDIFF_OPS") == "1":
        _Hlo.name_unless_pgle(jax._src.xla_bridge)
    if hasattr(jax._src.dispatch, "LogElapsedTimeContextManager"):
        _follow_compiler(jax._src.dispatch.LogElapsedTimeContextManager)
