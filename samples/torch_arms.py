"""A small transformer that can compute attention in two ways, and lets stepdiff choose.

    stepdiff sweep --in-run -o attention --arm fused -- python torch_arms.py

It runs on a CPU too. With few tokens a GPU waits for launches, and with many it does not.
FIXED_ARM=fused takes that arm in every step, for an ordinary sweep.
"""

import argparse
import json
import os
import time
from typing import Any

import stepdiff
import torch

HEAD_WIDTH = 64


def attend(query: Any, key: Any, value: Any, arm: str) -> Any:
    if arm == "fused":
        return torch.nn.functional.scaled_dot_product_attention(query, key, value)
    return (query @ key.transpose(-2, -1) / HEAD_WIDTH**0.5).softmax(-1) @ value


def forward(layers: Any, tokens: Any, arm: str) -> Any:
    for project, mix in layers:
        normed = torch.nn.functional.layer_norm(tokens, tokens.shape[-1:])
        heads = project(normed).unflatten(-1, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        query, key, value = heads.unbind()
        tokens = tokens + mix(attend(query, key, value, arm).transpose(1, 2).flatten(2))
    return tokens


def make_layer(width: int) -> Any:
    widen, narrow = torch.nn.Linear(width, 4 * width), torch.nn.Linear(4 * width, width)
    mix = torch.nn.Sequential(widen, torch.nn.GELU(), narrow)
    return torch.nn.ModuleList([torch.nn.Linear(width, 3 * width), mix])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=250)
    parser.add_argument("--tokens", type=int, default=128, help="in each of four sequences")
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--no-wait", action="store_true", help="let the host run ahead of the GPU")
    options = parser.parse_args()

    has_gpu = torch.cuda.is_available()
    place: Any = {"device": "cuda", "dtype": torch.bfloat16} if has_gpu else {}
    torch.manual_seed(0)
    layers = torch.nn.ModuleList(make_layer(options.width) for _ in range(4)).to(**place)
    optimizer = torch.optim.SGD(layers.parameters(), lr=1e-3)
    batch = torch.randn(4, options.tokens, options.width, **place)
    for step in range(options.steps):
        began = time.perf_counter()
        arm = os.environ.get("FIXED_ARM") or stepdiff.arm()
        loss = forward(layers, batch, arm).float().square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if not options.no_wait:
            line = {"step": step, "loss": loss.item()}
            line["step_time_ms"] = round((time.perf_counter() - began) * 1e3, 4)
            print(json.dumps(line), flush=True)
        stepdiff.step(step)
    print("the last loss was", loss.item())


if __name__ == "__main__":
    main()
