"""What only PyTorch knows: its steps, its allocator's peaks, and when it compiles or profiles."""

from __future__ import annotations

import functools
import os
import sys
import weakref
from collections.abc import Callable
from typing import Any

import _stepdiff_scopes as scopes
from stepdiff import _add_sampler, _sample_now_and_then, _tell

torch: Any = sys.modules["torch"]
_WANTS_OPS = os.environ.get("STEPDIFF_OPS") == "1"


class _Follower:
    def __init__(self) -> None:
        self.leader: Callable[[], object] = lambda: None
        self.has_rank = False
        self.has_yielded = False
        self.optimizing = 0  # the id of that scope
        self.awaits_closure = False

    def sample(self) -> None:
        if not torch.cuda.is_initialized():
            return
        for device in range(torch.cuda.device_count()):
            stats = torch.cuda.memory_stats_as_nested_dict(device)
            reserved = stats["reserved_bytes"]["all"]["peak"]
            if reserved:
                _tell("allocator_peak", device, stats["allocated_bytes"]["all"]["peak"], reserved)
        group = torch.distributed
        if not self.has_rank and group.is_available() and group.is_initialized():
            self.has_rank = True
            _tell("rank", group.get_rank(), group.get_world_size())

    def before_optimizer(self, optimizer: object, arguments: Any, options: Any) -> None:
        if torch.compiler.is_compiling():
            return
        self.end_optimizing()
        # A closure runs the forward and backward passes inside the optimizer's step.
        self.awaits_closure = any(map(callable, [*arguments[1:], options.get("closure")]))
        if not self.awaits_closure:
            self.optimizing = scopes.begin(scopes.OPTIMIZER, b"optimizer")

    def end_optimizing(self) -> None:
        scopes.end(self.optimizing)
        self.optimizing = 0

    def following_closures(self, backward: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(backward)
        def optimize_afterwards(*arguments: Any, **options: Any) -> Any:
            result = backward(*arguments, **options)
            if self.awaits_closure and not self.optimizing:
                self.optimizing = scopes.begin(scopes.OPTIMIZER, b"optimizer")
            return result

        return optimize_afterwards

    def after_optimizer(self, optimizer: object, *_: object) -> None:
        if torch.compiler.is_compiling():
            return
        self.awaits_closure = False
        self.end_optimizing()
        # Several optimizers may step in one iteration. The first of them counts.
        if self.leader() is None:
            self.leader = weakref.ref(optimizer)
        if self.leader() is optimizer:
            _sample_now_and_then()
            _tell("optimizer_step")

    def yielding(self, prepare: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(prepare)
        def yield_first(config: Any, activities: Any, *rest: Any, **options: Any) -> Any:
            if torch.profiler.ProfilerActivity.CUDA in activities and not self.has_yielded:
                self.has_yielded = True
                _tell("yield")
            return prepare(config, activities, *rest, **options)

        return yield_first

    def resuming(self, disable: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(disable)
        def resume_afterwards(*arguments: Any, **options: Any) -> Any:
            try:
                return disable(*arguments, **options)
            finally:
                # With this setting PyTorch goes on to shut CUPTI down, on a thread of its own.
                if self.has_yielded and os.environ.get("TEARDOWN_CUPTI") != "1":
                    self.has_yielded = False
                    _tell("resume")

        return resume_afterwards


def _after(first: Callable[[], None], function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def both(*arguments: Any, **options: Any) -> Any:
        first()
        return function(*arguments, **options)

    return both


def _record_ops(profiler: Any) -> None:
    from _stepdiff_ops import Recorder

    recorder = Recorder()
    profiler._prepare_profiler = _after(recorder.stop, profiler._prepare_profiler)
    profiler.emit_nvtx.__enter__ = _after(recorder.operators.stop, profiler.emit_nvtx.__enter__)


def install(_: object) -> None:
    follower = _Follower()
    profiler = torch.autograd.profiler
    profiler._prepare_profiler = follower.yielding(profiler._prepare_profiler)
    profiler._disable_profiler = follower.resuming(profiler._disable_profiler)
    _add_sampler(follower.sample)
    optimizers = sys.modules["torch.optim.optimizer"]
    optimizers.register_optimizer_step_post_hook(follower.after_optimizer)
    optimizers.register_optimizer_step_pre_hook(follower.before_optimizer)
    scopes.follow_collections()
    if hasattr(torch.autograd, "_engine_run_backward"):
        backward = torch.autograd._engine_run_backward
        torch.autograd._engine_run_backward = follower.following_closures(backward)
    if _WANTS_OPS:
        _record_ops(profiler)


def follow_compiler(dynamo: Any) -> None:
    frames = [*scopes.frames(), _Follower().following_closures(print), _after(print, print)]
    if _WANTS_OPS:
        frames += __import__("_stepdiff_ops").frames()
    for function in frames:
        dynamo.eval_frame.skip_code(function.__code__)
    # Callbacks that are merely registered are lost at torch.compiler.reset().
    compiling, handler = scopes.Nested(scopes.COMPILE), dynamo.callback.callback_handler
    begin = functools.partial(compiling.begin, "torch.compile")
    handler.run_start_callbacks = _after(begin, handler.run_start_callbacks)
    handler.run_end_callbacks = _after(compiling.end, handler.run_end_callbacks)
