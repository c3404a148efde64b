"""A small PyTorch training loop, in forms that are hard on a tracer. It knows nothing of stepdiff.

`compiled` runs under torch.compile with CUDA graphs. `captured` captures its fourth step, optimizer
and all, and replays it. `loader` forks new data loaders for every epoch, after CUDA has started.
`forked` trains in a forked process, which leaves without running exit handlers.
"""

import argparse
import multiprocessing
from collections.abc import Iterator
from typing import Any

import torch

WIDTH = 256
STEPS = 24
CAPTURED_STEP = 3


def batches(form: str) -> Iterator[Any]:
    data = torch.randn(STEPS // 3 * 32, WIDTH)
    workers = 2 if form == "loader" else 0
    loader = torch.utils.data.DataLoader(
        data,
        batch_size=32,
        num_workers=workers,
        pin_memory=bool(workers),
        multiprocessing_context="fork" if workers else None,
    )
    for _ in range(3):
        yield from loader


def train(form: str) -> None:
    torch.manual_seed(0)
    layers = torch.nn.Linear(WIDTH, WIDTH), torch.nn.GELU(), torch.nn.Linear(WIDTH, WIDTH)
    model = torch.nn.Sequential(*layers).cuda()
    optimizer = torch.optim.AdamW(model.parameters(), capturable=form == "captured")
    forward = torch.compile(model, mode="reduce-overhead") if form == "compiled" else model
    batch, latest_loss = torch.zeros(32, WIDTH, device="cuda"), torch.zeros((), device="cuda")
    graph, losses = torch.cuda.CUDAGraph(), []

    def train_step() -> None:
        optimizer.zero_grad()
        loss = forward(batch).square().mean()
        loss.backward()
        latest_loss.copy_(loss.detach())
        optimizer.step()

    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for step, data in enumerate(batches(form)):
            batch.copy_(data, non_blocking=True)
            if form != "captured" or step < CAPTURED_STEP:
                train_step()
            elif step == CAPTURED_STEP:
                with torch.cuda.graph(graph, stream=stream):
                    train_step()
            else:
                graph.replay()
            losses.append(latest_loss.item())
    print("result", losses, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("form", choices=["compiled", "captured", "loader", "forked"])
    form = parser.parse_args().form
    if form != "forked":
        train(form)
        return
    worker = multiprocessing.get_context("fork").Process(target=train, args=(form,))
    worker.start()
    worker.join()
    raise SystemExit(worker.exitcode)


if __name__ == "__main__":
    main()
