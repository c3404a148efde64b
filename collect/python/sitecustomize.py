"""Python runs this as it starts, because `stepdiff record` puts its folder on PYTHONPATH.

It waits for PyTorch or JAX to be imported, and then runs the sitecustomize that it hides.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import NoReturn

_real_exit = os._exit


def _hook(framework: str) -> None:
    try:
        __import__(f"_stepdiff_{framework}").install()
    except Exception as error:  # whatever it is, the job must go on
        print(f"stepdiff: warning: cannot follow {framework}: {error!r}", file=sys.stderr)


class _ImportWatcher:
    def __init__(self) -> None:
        self.awaited = {"torch", "jax"}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self.awaited:
            return None
        others = (f for f in sys.meta_path if f is not self and hasattr(f, "find_spec"))
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None or not hasattr(spec.loader, "exec_module"):
            return spec
        loader = spec.loader
        assert loader is not None
        execute = loader.exec_module

        def execute_and_hook(module: ModuleType) -> None:
            execute(module)
            if module.__name__ in self.awaited:
                self.awaited.remove(module.__name__)
                _hook(module.__name__)

        loader.exec_module = execute_and_hook  # type: ignore[method-assign]
        return spec


def _exit(status: int) -> NoReturn:
    """Replaces os._exit, by which forked workers leave without running any exit handler."""
    try:
        marks = sys.modules.get("stepdiff")
        # A failing process may be escaping from a GPU that hangs, and must not be held up.
        if status == 0 and marks and marks._library().stepdiff_is_recording():
            marks._sample()
            marks._tell("finish")
    except Exception:  # the process must end all the same
        pass
    _real_exit(status)


def _run_hidden_sitecustomize() -> None:
    from importlib.machinery import PathFinder

    own = os.path.dirname(os.path.realpath(__file__))
    others = [folder for folder in sys.path if os.path.realpath(folder) != own]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec is None or spec.loader is None:
        return
    from importlib.util import module_from_spec

    sys.modules["sitecustomize"] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


if os.environ.get("STEPDIFF_LIBRARY"):
    sys.meta_path.insert(0, _ImportWatcher())
    _exit.__module__ = "os"  # where pickle will look for it
    os._exit = _exit
_run_hidden_sitecustomize()
