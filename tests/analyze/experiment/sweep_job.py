"""A job for sweeps, whose step time follows its variables and which notes each of its starts."""

import time
from pathlib import Path

SCRIPT = """
cd "$0"; run=$STEPDIFF_WAVE-$STEPDIFF_ARM
trap 'touch ended-$run; exit 1' TERM
printf '%s\\n' "$TEXT|$XLA_FLAGS|$NCCL_PROTO|$1" >seen-$STEPDIFF_ARM
luck=$(( $(echo $run | cksum | cut -d' ' -f1) % 1000 ))
cost=$(( (${COST:-1000} - ${SAVING:-0}) * 1000 + (luck - 500) * ${NOISE:-1} ))
for step in 1 2 3 4 5 6; do echo "{\\"step\\": $step, \\"step_time_us\\": $((cost + step))}"; done
echo $STEPDIFF_WAVE $STEPDIFF_ARM >>calls
while [ -e hold-$run ]; do sleep 0.05; done
sleep ${PAUSE:-0}
exit ${STATUS:-0}
"""

# With LINGER set, it leaves a process in a session of its own, and one without variables.
LINGERING = """
cd "$0"
for step in 1 2 3 4 5; do echo "{\\"step\\": $step, \\"step_time_ms\\": 9}"; done
[ "$LINGER" ] || exit 0
(setsid sleep 60 & echo $! >draft; env -i sleep 60 & echo $! >>draft)
echo $$ >>draft; mv draft pids; exec sleep 60
"""
AWKWARD = """ a  'b' "c" $HOME `id` \\n {} {slot} * ; é\n# d"""


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


def job(folder):
    return ["sh", "-c", SCRIPT, folder]


def calls_in(folder):
    lines = (folder / "calls").read_text().splitlines() if (folder / "calls").exists() else []
    return [(int(wave), arm) for wave, arm in map(str.split, lines)]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
