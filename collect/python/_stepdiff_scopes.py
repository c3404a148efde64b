"""Tells the collector what the job's threads are doing, so that idle time can be explained."""

from __future__ import annotations

import ctypes
import functools
import gc
import os
import threading
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

# These are the kinds of Scope in recording.proto.
RANGE, MODULE, INPUT, BACKWARD, OPTIMIZER, GC, COMPILE, CHECKPOINT, SYNC = 1, 3, *range(5, 12)

_GRAIN = "grain._src.python"
_ORBAX = "orbax.checkpoint"

# By the module that defines it: a function or method, its kind of scope, and the scope's name.
WRAPPED: dict[str, list[tuple[str, int, str]]] = {
    "torch.autograd.graph": [("_engine_run_backward", BACKWARD, "backward")],
    "torch.utils.data.dataloader": [
        ("DataLoader.__iter__", INPUT, "iter(DataLoader)"),
        ("_BaseDataLoaderIter.__next__", INPUT, "next(DataLoader)"),
    ],
    "torch.serialization": [("save", CHECKPOINT, "torch.save")],
    "torch.distributed.checkpoint.state_dict_saver": [
        ("save", CHECKPOINT, "torch.distributed.checkpoint.save"),
        ("async_save", CHECKPOINT, "torch.distributed.checkpoint.async_save"),
    ],
    "safetensors.torch": [("save_file", CHECKPOINT, "safetensors.torch.save_file")],
    "jax._src.api": [("block_until_ready", SYNC, "jax.block_until_ready")],
    "jax._src.array": [
        ("ArrayImpl.block_until_ready", SYNC, "jax.Array.block_until_ready"),
        ("ArrayImpl._value", SYNC, "reading a jax.Array"),
    ],
    f"{_GRAIN}.data_loader": [("DataLoaderIterator.__next__", INPUT, "next(grain.DataLoader)")],
    f"{_GRAIN}.dataset.transformations.prefetch": [
        ("PrefetchDatasetIterator.__next__", INPUT, "next(grain.IterDataset)"),
        ("ThreadPrefetchDatasetIterator.__next__", INPUT, "next(grain.IterDataset)"),
    ],
    f"{_GRAIN}.dataset.transformations.process_prefetch": [
        ("ProcessPrefetchDatasetIterator.__next__", INPUT, "next(grain.IterDataset)"),
    ],
    f"{_ORBAX}.checkpoint_manager": [
        ("CheckpointManager.save", CHECKPOINT, "CheckpointManager.save"),
        ("CheckpointManager.wait_until_finished", CHECKPOINT, "wait_until_finished"),
    ],
    f"{_ORBAX}._src.checkpointers.checkpointer": [
        ("Checkpointer.save", CHECKPOINT, "Checkpointer.save"),
    ],
    f"{_ORBAX}._src.checkpointers.async_checkpointer": [
        ("AsyncCheckpointer.save", CHECKPOINT, "AsyncCheckpointer.save"),
        ("AsyncCheckpointer.wait_until_finished", CHECKPOINT, "wait_until_finished"),
    ],
}

# These calls take a microsecond, so they keep the GIL, which could take far longer to get back.
library = ctypes.PyDLL(os.environ["STEPDIFF_LIBRARY"])
begin, end = library.stepdiff_hook_begin, library.stepdiff_hook_end


def scoped(function: Callable[..., Any], kind: int, name: str) -> Callable[..., Any]:
    encoded = name.encode()

    def in_scope(*arguments: Any, **options: Any) -> Any:
        scope = begin(kind, encoded)
        try:
            return function(*arguments, **options)
        finally:
            end(scope)

    # The methods of an extension lack some of the attributes that are copied here.
    is_python = isinstance(function, FunctionType)
    return functools.wraps(function)(in_scope) if is_python else in_scope


def wrap(module: ModuleType) -> None:
    """Runs as soon as the module has, before another can import a function from it."""
    for path, kind, name in WRAPPED[module.__name__]:
        holder, _, attribute = path.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        found = getattr(owner, attribute, None)
        if isinstance(found, property) and found.fget:
            setattr(owner, attribute, found.getter(scoped(found.fget, kind, name)))
        elif found is not None:
            setattr(owner, attribute, scoped(found, kind, name))


class Nested(threading.local):
    """Scopes whose beginning and end are told by separate callbacks."""

    def __init__(self, kind: int) -> None:
        self.kind = kind
        self.scopes: list[int] = []

    def begin(self, name: str) -> None:
        self.scopes.append(begin(self.kind, name.encode(errors="replace")))

    def end(self) -> None:
        if self.scopes:
            end(self.scopes.pop())


_collection = 0


def _on_collection(phase: str, info: dict[str, int]) -> None:
    """The youngest generation is collected often and within microseconds, so it is passed over."""
    global _collection
    if info["generation"] and phase == "start":
        _collection = begin(GC, b"Python GC")
    elif info["generation"]:
        end(_collection)


def follow_collections() -> None:
    if _on_collection not in gc.callbacks:
        gc.callbacks.append(_on_collection)


def frames() -> list[Callable[..., Any]]:
    """The functions that run among the job's own, and that a compiler must not try to compile."""
    return [scoped(print, 0, ""), _on_collection, Nested.begin, Nested.end]
