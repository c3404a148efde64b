"""Each field of release 0.1.0's JSON keeps its value. Fields may be added, and wording may change.

data/v1/reports.json.gz holds what that release printed for each command. It never changes: a result
that is corrected on purpose is listed in CORRECTED.
"""

import gzip
import json

import pytest
from support import DATA, TOP, report, stepdiff

RELEASED = json.loads(gzip.decompress((DATA / "v1/reports.json.gz").read_bytes()))
SENTENCES = {"message", "finding", "evidence", "reason", "cause"}
# For a command, the paths of its corrected fields, such as ".steps.median". Say why beside each.
CORRECTED = {
    # Its host runs ahead, so its steps are now timed by the ends of their GPU work.
    "summary samples/frameworks/flax-loop": {".warnings"}
    | {
        f".steps.{name}"
        for name in ["score", "median", "mean", "mad", "min", "max", "stdev", "median_se", "points"]
    },
    # Nothing marks its steps, which are now inferred. Its GPU figures are as they were.
    "summary tests/data/traces/nsys/default.sqlite": {".steps"},
    "diff tests/data/traces/nsys/default.sqlite tests/data/traces/nsys/zero.sqlite": {
        ".base.steps"
    },
}
# Arms of four runs now pool their noise. The first is too noisy for the pool, and keeps its test.
for rule in ("", " --rule spread"):
    CORRECTED[f"verdict samples/scenarios/waves.csv{rule}"] = {
        f".arms[{arm}].{name}"
        for arm in (1, 2)
        for name in ["ci_low_pct", "ci_high_pct", "p_value", "detectable_pct"]
    }


def differences(old, new, path=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key, value in old.items():
            if key not in new:
                yield f"{path}.{key}"
            elif not (key in SENTENCES and isinstance(value, str) and isinstance(new[key], str)):
                yield from differences(value, new[key], f"{path}.{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{path}[{index}]")
    elif new != (pytest.approx(old, rel=1e-9, abs=1e-15) if isinstance(old, float) else old):
        yield path


@pytest.mark.parametrize("command", RELEASED)
def test_every_field_keeps_its_value(command):
    found = differences(RELEASED[command], report(*command.split(), cwd=TOP))
    assert set(found) == CORRECTED.get(command, set())


def test_the_columns_of_a_verdicts_csv_keep_their_places():
    command = next(command for command in RELEASED if command.startswith("verdict"))
    fields = RELEASED[command]["arms"][0].items()
    released = [name for name, value in fields if not isinstance(value, list | dict)]
    header = stepdiff(*command.split(), "--format=csv", cwd=TOP).stdout.splitlines()[0]
    assert len(released) == 34 and header.split(",")[:34] == released


def test_a_changed_or_missing_field_is_found_and_a_new_one_is_not():
    old = {"a": [1, {"b": 2.0, "message": "x"}], "c": None, "d": [1], "e": 0}
    new = {"a": [1, {"b": 2.001, "message": "y", "more": 3}], "c": 0, "d": [1, 2]}
    assert list(differences(old, new)) == [".a[1].b", ".c", ".d", ".e"]
