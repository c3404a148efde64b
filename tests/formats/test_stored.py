"""What users stored with any release opens whole. These files never change: add new ones."""

import shutil

import pytest
from support import DATA, report, stepdiff

V1 = DATA / "v1"


@pytest.mark.parametrize("name", ["recording", "digest", "export.json.gz"])
def test_version_1_of_a_run(name):
    summary = report("summary", V1 / name, "--skip=0")
    gpu, gather = summary["gpu"], summary["collectives"][0]
    assert (gpu["ranks"], gpu["steps"], gpu["kernels"]) == (2, 20, 200)
    assert (gather["copy_engine_calls"], gather["bytes"]) == (160, 160 << 20)
    assert summary["memory"]["driver_peak_bytes"] == 897_699_856
    assert not [w for w in summary["warnings"] if w["code"] != "warm-up"]


@pytest.mark.parametrize(
    ("name", "module", "kernel_ns", "queued_ns", "sm_mhz"),
    [
        ("digest-with-scopes", "Model.blocks.up (Linear)", 8_986_842, 684_857, 1605),
        ("export-with-scopes.json.gz", "Model", 3_508_199, 120_543, 1560),
    ],
)
def test_version_1_with_scopes_and_telemetry(name, module, kernel_ns, queued_ns, sm_mhz):
    """Release 0.2.0 made these from torch-ops and jax-ops in data/planted."""
    summary = report("summary", V1 / name, "--by", "module")
    rows = {row["name"]: row["kernel_ns"] for row in summary["breakdown"]["rows"]}
    causes = {row["cause"]: row["ns"] for row in summary["idle_causes"]}
    assert (rows[module], causes["queued"]) == (kernel_ns, queued_ns)
    assert summary["telemetry"]["sm_mhz"] == sm_mhz
    assert "A typical step" in stepdiff("summary", V1 / name, "--format", "html").stdout


def test_version_1_of_a_sweep_is_judged_and_goes_on(tmp_path):
    sweep = shutil.copytree(V1 / "sweep", tmp_path / "sweep")
    assert [(arm["name"], arm["runs"]) for arm in report("verdict", sweep)["arms"]] == [("fast", 2)]
    job = [
        "sh",
        "-c",
        'for n in 1 2 3; do echo "completed step: $n, seconds: ${COST:-2}.$$, x"; done',
    ]
    stepdiff("sweep", "-o", sweep, "--no-trace", "--arm", "fast", "COST=1", "--waves=3", "--", *job)
    assert report("verdict", sweep)["arms"][0]["runs"] == 3
