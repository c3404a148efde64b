"""Python runs this as it starts, because `stepdiff record` puts its folder on PYTHONPATH.

It waits for PyTorch, JAX and their libraries to be imported, and runs the sitecustomize that
it hides.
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


_PACKAGES = {"torch", "jax", "grain", "orbax", "safetensors"}
# By the module whose import it follows: a file of the hook, and its function.
_INSTALLERS = {
    "torch": ("_stepdiff_torch", "install"),
    "torch._dynamo": ("_stepdiff_torch", "follow_compiler"),
    "jax": ("_stepdiff_jax", "install"),
}


def _hook(module: ModuleType) -> None:
    try:
        file, function = _INSTALLERS.get(module.__name__, ("_stepdiff_scopes", "wrap"))
        getattr(__import__(file), function)(module)
    except Exception as error:  # whatever it is, the job must go on
        print(f"stepdiff: warning: cannot follow {module.__name__}: {error!r}", file=sys.stderr)


class _ImportWatcher:
    def __init__(self) -> None:
        self.awaited: set[str] = set()
        self.has_table = False

    def awaits(self, name: str) -> bool:
        if not self.has_table and name in _PACKAGES:
            self.has_table = True
            try:
                self.awaited = {*_INSTALLERS, *__import__("_stepdiff_scopes").WRAPPED}
            except Exception as error:  # as where a container lacks the collector
                print(f"stepdiff: warning: cannot follow {name}: {error!r}", file=sys.stderr)
        return name in self.awaited

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not self.awaits(name):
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
                _hook(module)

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
