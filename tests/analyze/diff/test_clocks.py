"""Clocks, throttling and energy, from constructed logs in the layout of nvidia-smi."""

import pytest
from made import step_log, write
from support import report, stepdiff, warning_codes

HEADER = (
    "timestamp, index, clocks.current.sm [MHz], power.draw [W], utilization.gpu [%], "
    "clocks_event_reasons.active\n"
)


def samples(mhz, reasons="0x0000000000000000", count=6, watts=600.5, busy=100):
    return f"2026/01/05 10:00:00.000, 0, {mhz} MHz, {watts} W, {busy} %, {reasons}\n" * count


def run_at(folder, mhz, score=0.5):
    step_log(folder / "steps.csv", score, jitter=0.0002)
    write(folder / "gpus.csv", HEADER + samples(mhz))
    return folder


LOG = (
    HEADER
    + samples(345, "0x0000000000000001", 20, watts=70.5, busy=0)
    + samples(1980)
    + samples(1700, "0x0000000000000004", 2)
    + samples(1980, count=9, watts=120.5, busy=0)
)
SPELLINGS = {
    "as written": LOG,
    "nounits": LOG.replace(" MHz,", ",").replace(" W,", ",").replace(" %,", ","),
    "an older driver": LOG.replace("_event_", "_throttle_"),
    "one reason": LOG.replace(".active", ".sw_power_cap")
    .replace("0x0000000000000004", "Active")
    .replace("0x0000000000000000", "Not Active")
    .replace("0x0000000000000001", "Not Active"),
    "a spreadsheet": "\ufeff" + LOG.upper().replace(", ", ";").replace(".5 W", ",5 W"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_only_busy_samples_count(tmp_path, spelling):
    step_log(tmp_path / "steps.csv", 0.5, jitter=0)
    write(tmp_path / "gpus.csv", SPELLINGS[spelling])
    summary = report("summary", tmp_path)
    expected = {"sm_mhz": 1980, "throttled_share": 0.25, "joules_per_step": 300.25}
    assert summary["telemetry"] == pytest.approx({**expected, "other_processes": None})
    assert summary["steps"]["median"] == 0.5


def test_what_the_driver_does_not_give_is_null(tmp_path):
    step_log(tmp_path / "steps.csv", 0.5)
    write(tmp_path / "gpus.csv", HEADER + samples(1410, "[N/A]").replace("600.5 W", "[N/A]"))
    expected = {
        "sm_mhz": 1410,
        "throttled_share": None,
        "joules_per_step": None,
        "other_processes": None,
    }
    assert report("summary", tmp_path)["telemetry"] == expected
    assert report("summary", tmp_path / "steps.csv")["telemetry"] is None


def test_the_logs_of_several_hosts_are_pooled(tmp_path):
    run_at(tmp_path, 1980)
    write(tmp_path / "gpus-2.csv", HEADER + samples(1500, "0x20", count=18))
    assert report("summary", tmp_path)["telemetry"]["throttled_share"] == 0.75


@pytest.mark.parametrize(
    "clocks, warns",
    [((1700, 1715, 1730), True), ((1980, 1965, 1965), False), ((1500, 1980, 1980), False)],
)
def test_a_verdict_warns_when_an_arm_always_ran_at_other_clocks(tmp_path, clocks, warns):
    for number, mhz in enumerate(clocks):
        run_at(tmp_path / "control" / str(number), 1980)
        run_at(tmp_path / "arm" / str(number), mhz, 0.55)
    assert ("different-clocks" in warning_codes(report("verdict", tmp_path))) == warns


def test_a_diff_shows_the_energy(tmp_path):
    text = stepdiff("diff", run_at(tmp_path / "a", 1980), run_at(tmp_path / "b", 1700, 0.6)).stdout
    assert "energy per GPU and step 300.2 J 360.3 J" in " ".join(text.split())
