"""Faults that are planted in real jobs, and what a diff must say of each.

tests/gpu/faults.py records them. Recordings of the same cases are kept in tests/data/planted.
"""

from typing import NamedTuple

from support import report, stepdiff, warning_codes


class Run(NamedTuple):
    job: str
    fault: str
    options: tuple = ()
    has_neighbour: bool = False


class Case(NamedTuple):
    base: str
    name: str
    cause: str | None = None  # of idle time, which must come first
    scope: str | None = None
    module: str | None = None  # which must come first by --by module
    warning: str | None = None


OPS = ("--ops",)
RUNS = {
    "torch": Run("torch", "none"),
    "torch-again": Run("torch", "none"),
    **{f"torch-{f}": Run("torch", f) for f in ("loader", "item", "gc", "recompile", "checkpoint")},
    "torch-ops": Run("torch", "none", OPS),
    "torch-module": Run("torch", "module", OPS),
    "torch-neighbour": Run("torch", "none", has_neighbour=True),
    "jax": Run("jax", "none"),
    "jax-again": Run("jax", "none"),
    "jax-loader": Run("jax", "loader"),
    "jax-ops": Run("jax", "none", OPS),
    "jax-module": Run("jax", "module", OPS),
}
CASES = [
    Case("torch", "torch-again"),
    Case("torch", "torch-loader", "input", "next(DataLoader)"),
    Case("torch", "torch-item", "sync", "cudaStreamSynchronize"),
    Case("torch", "torch-gc", "gc", "Python GC"),
    Case("torch", "torch-recompile", "compile", "torch.compile"),
    Case("torch", "torch-checkpoint", "checkpoint", "torch.save"),
    Case("torch-ops", "torch-module", module="Model.blocks.gate (Gate)"),
    Case("torch", "torch-neighbour", warning="shared-gpu"),
    Case("jax", "jax-again"),
    Case("jax", "jax-loader", "input", "next(DataLoader)"),
    Case("jax-ops", "jax-module", module="Model/Mixer"),
]


def check(case, path_of):
    pair = path_of(case.base), path_of(case.name)
    diff, text = report("diff", *pair), " ".join(stepdiff("diff", *pair).stdout.split())
    assert ("shared-gpu" in warning_codes(diff)) == (case.warning == "shared-gpu"), diff["warnings"]
    if case.cause:
        first = diff["idle_causes"][0]
        assert (first["cause"], first["range"]) == (case.cause, case.scope), diff["idle_causes"]
        assert first["delta_ns"] > 0 and f"(in {case.scope})" in text, text
    elif not case.warning:
        assert "The GPU waits" not in text, text
    if case.module:
        rows = report("diff", *pair, "--by", "module")["breakdown"]["rows"]
        assert rows[0]["name"] == case.module and rows[0]["delta_ns"] > 0, rows[:3]
        text = " ".join(stepdiff("diff", *pair, "--by", "module").stdout.split())
        assert (
            f"module that changed most is {case.module}" in text
            and "GPU waits " not in text.partition("changed most")[0]
        ), text
