"""Steps of one kind of PyTorch work on one GPU, for measuring small differences.

`small` is bound by the cost of launching: 10,000 tiny additions a step. The others are bound by the
GPU: `matmul` is 40 products of two 4096 x 4096 matrices, and `train` is a training step of two
transformer layers on 8,192 tokens. All data is zero, which keeps the card below its power limit,
where its clock holds still.
"""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from functools import partial

import torch

HEAD_WIDTH = 128


def training_step(width: int) -> Callable[[], None]:
    layer = torch.nn.TransformerEncoderLayer(
        width, width // HEAD_WIDTH, 4 * width, 0, batch_first=True, device="cuda"
    ).bfloat16()
    model = torch.nn.TransformerEncoder(layer, 2)
    for weights in model.parameters():
        torch.nn.init.zeros_(weights)
    optimizer = torch.optim.AdamW(model.parameters(), fused=True)
    batch, target = torch.zeros(2, 4, 2048, width, device="cuda").bfloat16()

    def train() -> None:
        torch.nn.functional.mse_loss(model(batch), target).backward()
        optimizer.step()
        optimizer.zero_grad()

    return train


def operation_of(work: str, width: int) -> Callable[[], object]:
    if work == "train":
        return training_step(width)
    operand = torch.zeros((32, 32) if work == "small" else (width, width), device="cuda").bfloat16()
    return partial(torch.add if work == "small" else torch.matmul, operand, operand)


def main() -> None:
    usual_calls = {"small": 10_000, "matmul": 40, "train": 1}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=usual_calls)
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--calls", type=int, help="of the operation, in each step")
    parser.add_argument("--width", type=int, default=4096, help="of the matrices or the layers")
    parser.add_argument("--profile", action="store_true", help="run under torch.profiler")
    parser.add_argument("--turn", type=int, help="wait for a line of input after each TURN steps")
    options = parser.parse_args()

    calls = options.calls or usual_calls[options.work]
    operation = operation_of(options.work, options.width)
    profiler = torch.profiler.profile()
    if options.profile:
        profiler.start()
    for step in range(options.steps):
        began = time.perf_counter()
        with torch.cuda.nvtx.range(f"step {step}"):
            for _ in range(calls):
                operation()
            torch.cuda.synchronize()
        elapsed = round((time.perf_counter() - began) * 1e3, 4)
        print(json.dumps({"step": step, "step_time_ms": elapsed}), flush=True)
        if options.turn and (step + 1) % options.turn == 0:
            sys.stdin.readline()
    if options.profile:
        os._exit(0)  # the profiler would spend far longer on its trace than the job took


if __name__ == "__main__":
    main()
