"""A constructed log of 1 GB on one core, beside the program that BASELINE names and `wc -l`."""

import os
import tempfile
from pathlib import Path

from bench.timing import race, show
from support import PROGRAM

STAMP = "[2026-03-01 10:00:07]"
FORMS = {
    "Megatron, with NCCL's lines": lambda n: (
        f" {STAMP} iteration {n:8}/ 9999999 | consumed samples: {n * 64:10} | elapsed time per "
        f"iteration (ms): {800 + n * 7919 % 200 / 10} | learning rate: 3.000000E-04 | global batch "
        "size:    64 | lm loss: 7.123456E+00 | loss scale: 1.0 | grad norm: 1.234 |\n"
        "node1:410:410 [0] NCCL INFO AllReduce: opCount 1f sendbuff 0x7f0 recvbuff 0x7f0 "
        "count 4096 datatype 9 op 0 root 0 comm 0x5 [nranks=8] stream 0x6\n"
    ),
    "JSON Lines": lambda n: (
        f'{{"_step": {n}, "_runtime": {n * 0.8:.3f}, "train/loss": 7.1234567, "optim/lr": 0.0003, '
        f'"throughput/duration": {0.8 + n * 7919 % 200 / 1e4:.4f}, "throughput/mfu": 41.2345}}\n'
    ),
    "JSON Lines of full precision": lambda n: (
        f'{{"_step": {n}, "_timestamp": {1.77e9 + n * 0.8001}, "train/loss": {2 + n % 13 / 97}, '
        f'"throughput/duration": {0.8 + n % 17 / 997}, "tokens_per_second": {5000 + n % 19 / 7}}}\n'
    ),
    "CSV": lambda n: f"{n},{0.8 + n * 7919 % 200 / 1e4:.6f},7.1234567,0.000300,151000000000\n",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "log"
        for name, line in FORMS.items():
            with path.open("w") as log:
                log.write("step,duration_s,loss,lr,peak_bytes\n" * (name == "CSV"))
                log.writelines(map(line, range(10**9 // len(line(10**6)))))
            programs = [PROGRAM, *filter(None, [os.environ.get("BASELINE")])]
            commands = [[program, "summary", path] for program in programs]
            ours, *baseline, floor = race([*commands, ["wc", "-l", path]], 3, cores=1)
            megabytes = path.stat().st_size / 1e6
            show(name, ours, f"{megabytes / ours[0]:.0f} MB/s")
            for old in baseline:
                speed = (
                    f"{megabytes / old[0]:.0f} MB/s; ours is {old[0] / ours[0]:.2f} times as fast"
                )
                show("  BASELINE", old, speed)
            show("  wc -l", floor)
