"""Checks the includes and the system calls of the source against .make/layers.

Usage: check_layers.py OBJECT_DIRECTORY
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

Layers = dict[str, set[str]]
Rule = tuple[str, str, list[str]]


def read_table() -> tuple[Layers, list[Rule]]:
    layers: Layers = {}
    rules: list[Rule] = []
    for line in Path(".make/layers").read_text().splitlines():
        name, *rest = line.split() or ["#"]
        if name in ("only", "never"):
            rules.append((name, rest[0], rest[1:]))
        elif name != "#":
            if unknown := [lower for lower in rest if lower not in layers]:
                sys.exit(f".make/layers: {name} names {unknown[0]}, which is no earlier row")
            layers[name] = {name}.union(*(layers[lower] for lower in rest))
    return layers, rules


def layer_of(path: str, layers: Layers) -> str:
    matches = [name for name in layers if path == name or path.startswith(name + "/")]
    if not matches:
        sys.exit(f"{path} belongs to no layer of .make/layers")
    return max(matches, key=len)


def wrong_includes(source: Path, layers: Layers) -> Iterator[str]:
    layer = layer_of(str(source), layers)
    for header in re.findall(r'^#include "(.+)"', source.read_text(), re.MULTILINE):
        if layer_of(header, layers) not in layers[layer]:
            yield f"{source}: {layer} may not include {header}"


def wrong_calls(source: Path, built: Path, layer: str, rules: list[Rule]) -> Iterator[str]:
    called = subprocess.check_output(["nm", "-uj", built], text=True).split()
    for kind, pattern, named in rules:
        if (layer in named) == (kind == "never"):
            for symbol in called:
                if re.fullmatch(pattern, symbol):
                    yield f"{source}: {layer} may not call {symbol}"


def main() -> int:
    layers, rules = read_table()
    faults: list[str] = []
    for top in ("analyze", "collect", "formats"):
        for source in sorted(Path(top).rglob("*.[ch]")):
            faults += wrong_includes(source, layers)
            if top != "collect" and source.suffix == ".c":
                built = Path(sys.argv[1]) / source.with_suffix(".o")
                faults += wrong_calls(source, built, layer_of(str(source), layers), rules)
    print(*faults, sep="\n", end="\n" if faults else "")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
