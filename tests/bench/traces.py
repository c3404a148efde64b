"""The trace readers beside BASELINE, `gzip -t`, and HTA and TraceLens if PEER_PYTHON has them."""

import gzip
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.timing import race, show, show_beside_baseline
from made import generate_run
from support import CORPUS, PROGRAM

PEER_PYTHON = os.environ.get("PEER_PYTHON", sys.executable)
PEERS = {
    "hta": "from hta.trace_diff import TraceDiff, DeviceType as D\n"
    "TraceDiff.compare_traces(sys.argv[1], sys.argv[2], device_type=D.GPU)",
    "TraceLens": "from TraceLens import TreePerfAnalyzer as T\nimport glob\n"
    "[T.from_file(glob.glob(d + '/*')[0]).get_df_gpu_timeline() for d in sys.argv[1:]]",
}
# One operator, its launch, two flow events and its kernel, laid out as PyTorch writes them.
OPERATOR = """
  {
    "ph": "X", "cat": "cpu_op", "name": "aten::addmm", "pid": 4242, "tid": 4242,
    "ts": %(t)d.125, "dur": 18.250,
    "args": {
      "External id": %(n)d,"Record function id": 0, "Sequence number": %(n)d, "Fwd thread id": 0, "Concrete Inputs": ["", "", "", "1", "1"], "Input type": ["c10::BFloat16", "c10::BFloat16", "c10::BFloat16", "Scalar", "Scalar"], "Input Dims": [[4096], [8192, 4096], [4096, 4096], [], []], "Ev Idx": %(n)d
    }
  },
  {
    "ph": "X", "cat": "cuda_runtime", "name": "cudaLaunchKernel", "pid": 4242, "tid": 4242,
    "ts": %(t)d.500, "dur": 5.125,
    "args": {
            "External id": %(n)d, "cbid": 211, "correlation": %(n)d
    }
  },
  {
    "ph": "s", "id": %(n)d, "pid": 4242, "tid": 4242, "ts": %(t)d.500,
    "cat": "ac2g", "name": "ac2g"
  },
  {
    "ph": "X", "cat": "kernel", "name": "void at::native::vectorized_elementwise_kernel<4, at::native::Functor%(k)d<c10::BFloat16>, std::array<char*, 3ul> >(int, at::native::Functor<c10::BFloat16>, std::array<char*, 3ul>)", "pid": 0, "tid": 7,
    "ts": %(t)d.900, "dur": 12.032,
    "args": {
      "External id": %(n)d, "queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": %(n)d, "registers per thread": 32, "shared memory": 0, "blocks per SM": 7.757576, "warps per SM": 31.030304, "grid": [1024, 1, 1], "block": [128, 1, 1], "est. achieved occupancy %%": 48
    }
  },
  {
    "ph": "f", "id": %(n)d, "pid": 0, "tid": 7, "ts": %(t)d.900,
    "cat": "ac2g", "name": "ac2g", "bp": "e"
  },"""  # noqa: E501


def constructed(path, kernels):
    with path.open("w") as trace:
        trace.write('{"schemaVersion": 1, "traceEvents": [')
        for n in range(1, kernels + 1):
            trace.write(OPERATOR % {"n": n, "t": 5_000_000_000 + 20 * n, "k": n % 200})
        trace.write('{"ph": "i", "name": "Record Window End", "ts": 6000000000}]}')
    return path


def pair_of_traces(folder):
    pair = Path(os.environ.get("TRACE_PAIR") or CORPUS / "corpus/traces/kineto/hta-diff-pair")
    if pair.is_dir():
        return sorted(pair.glob("*.gz"))[:2], pair.name
    packed = gzip.compress(constructed(folder / "small.json", 20_000).read_bytes())
    (folder / "small.json.gz").write_bytes(packed)
    return [folder / "small.json.gz"] * 2, "a constructed pair"


def bench_pair(folder):
    pair, name = pair_of_traces(folder)
    gzip_test = ("gzip -t", ["gzip", "-t", *pair])
    ours = show_beside_baseline(f"diff of {name}", ["diff", *pair], peers=[gzip_test], rounds=21)
    [by_op] = race([[PROGRAM, "diff", *pair, "--by", "op"]], rounds=21)
    show("  with --by op", by_op)
    sides = [folder / "base", folder / "new"]
    for side, trace in zip(sides, pair):
        side.mkdir()
        (side / trace.name).symlink_to(trace.resolve())
    for peer, script in PEERS.items():
        if subprocess.run([PEER_PYTHON, "-c", f"import {peer}"], capture_output=True).returncode:
            print(f"  {peer} is not installed")
            continue
        try:
            [theirs] = race([[PEER_PYTHON, "-c", f"import sys\n{script}", *sides]], rounds=3)
        except subprocess.CalledProcessError:
            print(f"  {peer} cannot read this pair")
            continue
        ratios = theirs[0] / ours, theirs[0] / by_op[0]
        show(f"  {peer}", theirs, "{:.0f} times as long; {:.0f} with --by op".format(*ratios))


def bench_plain(folder):
    trace = constructed(folder / "plain.json", 655_000)
    gigabytes = trace.stat().st_size / 1e9
    for cores in 1, 2:
        show_beside_baseline(
            f"plain JSON of {gigabytes:.2f} GB, {cores} of the cores",
            ["summary", trace],
            lambda seconds: f"{gigabytes / seconds:.2f} GB/s",
            peers=[("wc -l", ["wc", "-l", trace])],
            cores=cores,
        )
    trace.unlink()


def bench_native(folder):
    for steps, kernels, layers in (100, 50_000, 4), (1000, 50_000, 4), (1000, 5000, 250):
        millions = steps * kernels / 1e6
        run = generate_run(
            folder / "run", ranks=1, steps=steps, kernels=kernels, layers=layers, noise_ns=2000
        )
        show_beside_baseline(
            f"{millions:.0f} million kernels, {steps * layers:,} calls, one core",
            ["summary", run],
            lambda seconds, millions=millions: f"{millions / seconds:.1f} million a second",
            cores=1,
            rounds=5 if millions < 10 else 1,
        )
    run = generate_run(folder / "run", ranks=1, steps=1000, kernels=5000, layers=50, scopes=1)
    show_beside_baseline("5 million kernels, 51,000 scopes, one core", ["summary", run], cores=1)
    run = generate_run(folder / "run", ranks=1, steps=250, kernels=20_000, unmarked=1)
    show_beside_baseline("5 million kernels without marks, one core", ["summary", run], cores=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for bench in bench_pair, bench_plain, bench_native:
            bench(Path(scratch))
