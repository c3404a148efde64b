"""A verdict names the cause of idle time only where it stands out from the noise between runs."""

import pytest
from made_traces import training_trace
from support import report, stepdiff


@pytest.mark.parametrize(
    ("loader_us", "is_named"), [((4000, 4100, 4200), True), ((1000, 2600, 4400), False)]
)
def test_a_slow_loader_is_named_and_an_unlucky_one_is_not(tmp_path, loader_us, is_named):
    for arm, times in (("control", (2000, 2100, 2200)), ("a", loader_us)):
        for number, time in enumerate(times):
            path = tmp_path / arm / f"{number}.json"
            training_trace(path, seed=number + len(arm), loader_us=time)
    changes = report("verdict", tmp_path, "--by=phase")["overall"][0]["changes"]
    cause = changes["idle_causes"][0]
    assert cause["ci_low_ns"] < cause["delta_ns"] < cause["ci_high_ns"]
    assert (cause["ci_low_ns"] > 0) == is_named
    assert changes["breakdown"]["by"] == "phase"
    assert ("The GPU waits" in " ".join(stepdiff("verdict", tmp_path).stdout.split())) == is_named
