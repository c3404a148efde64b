"""PyTorch's operators and modules, during the few steps that `record --ops` chooses."""

from __future__ import annotations

import ctypes
import sys
from types import CodeType
from typing import Any

from _stepdiff_scopes import MODULE, Nested, library

torch: Any = sys.modules["torch"]

# Python reserves no role for this one of its six monitoring tools.
_TOOL = 4


def _cannot_record(what: str, why: str) -> None:
    library.stepdiff_hook_cannot_record(f"no {what} were recorded, because {why}".encode())


class _Modules:
    """Watches Module._call_impl. Module hooks would make torch.compile compile the model again."""

    def __init__(self) -> None:
        self.monitoring: Any = getattr(sys, "monitoring", None)
        self.code = torch.nn.Module._call_impl.__code__
        self.names: dict[int, str] = {}
        self.nested = Nested(MODULE)
        self.is_on = False

    def enter(self, code: CodeType, offset: int) -> None:
        module = sys._getframe(1).f_locals["self"]
        if id(module) not in self.names:
            for path, inner in module.named_modules(prefix=type(module).__name__):
                kind = type(inner).__name__
                self.names.setdefault(id(inner), kind if inner is module else f"{path} ({kind})")
        self.nested.begin(self.names.get(id(module), ""))

    def leave(self, code: CodeType, offset: int, result: object) -> None:
        if code is self.code:
            self.nested.end()

    def start(self) -> None:
        monitoring = self.monitoring
        if monitoring is None or monitoring.get_tool(_TOOL):
            _cannot_record("modules", "that needs Python 3.12 and a free sys.monitoring tool")
            return
        events = monitoring.events
        monitoring.use_tool_id(_TOOL, "stepdiff")
        self.is_on = True
        monitoring.register_callback(_TOOL, events.PY_START, self.enter)
        monitoring.register_callback(_TOOL, events.PY_RETURN, self.leave)
        monitoring.register_callback(_TOOL, events.PY_UNWIND, self.leave)
        monitoring.set_local_events(_TOOL, self.code, events.PY_START | events.PY_RETURN)
        monitoring.set_events(_TOOL, events.PY_UNWIND)

    def stop(self) -> None:
        if self.is_on:
            self.is_on = False
            self.monitoring.set_events(_TOOL, 0)
            self.monitoring.set_local_events(_TOOL, self.code, 0)
            self.monitoring.free_tool_id(_TOOL)
        while self.nested.scopes:
            self.nested.end()


class _Operators:
    """PyTorch's emit_nvtx, which reports an error for any record_function that outlasts it."""

    def __init__(self) -> None:
        self.observer: Any = None
        self.open_ranges: set[int] = set()
        self.is_stopping = False
        self.ranges = torch.autograd.profiler.record_function
        self.originals = self.ranges.__enter__, self.ranges.__exit__

    def start(self) -> None:
        # A thread has room for one profiler, and starting one synchronizes the GPU.
        if torch.autograd._profiler_enabled() or torch.cuda.is_current_stream_capturing():
            _cannot_record("operators", "the job was running a profiler or capturing a graph")
            return
        self.observer = torch.autograd.profiler.emit_nvtx().__enter__()
        self.ranges.__enter__, self.ranges.__exit__ = self.counting(*self.originals)

    def counting(self, enter: Any, leave: Any) -> tuple[Any, Any]:
        def enter_range(instance: object) -> Any:
            if not torch.compiler.is_compiling():
                self.open_ranges.add(id(instance))
            return enter(instance)

        def leave_range(instance: object, *error: Any) -> Any:
            result = leave(instance, *error)
            if not torch.compiler.is_compiling():
                self.open_ranges.discard(id(instance))
                if self.is_stopping and not self.open_ranges:
                    self.stop()
            return result

        return enter_range, leave_range

    def stop(self) -> None:
        if self.observer is None or torch.cuda.is_current_stream_capturing():
            return
        observer, self.observer = self.observer, None
        self.ranges.__enter__, self.ranges.__exit__ = self.originals
        observer.__exit__(None, None, None)

    def stop_soon(self) -> None:
        """An optimizer marks its step from within a range. A second call waits no longer."""
        was_stopping, self.is_stopping = self.is_stopping, True
        if was_stopping or not self.open_ranges:
            self.stop()


class Recorder:
    def __init__(self) -> None:
        self.modules, self.operators = _Modules(), _Operators()
        self.callback = ctypes.CFUNCTYPE(None, ctypes.c_int)(self.switch)
        library.stepdiff_hook_follow_ops(self.callback)

    def stop(self) -> None:
        """This runs before the job's own profiler starts."""
        self.modules.stop()
        self.operators.stop()

    def switch(self, is_on: int) -> None:
        try:
            if not is_on:
                self.modules.stop()
                self.operators.stop_soon()
            elif torch.cuda.is_initialized():
                self.modules.start()
                self.operators.start()
        except Exception as error:  # whatever it is, the job must go on
            _cannot_record("operators", f"PyTorch raised {type(error).__name__}")


def frames() -> list[Any]:
    """As in _stepdiff_scopes."""
    return [_Modules.enter, _Modules.leave, *_Operators().counting(None, None)]
