"""A Flax training loop in which one fault can be planted, to see whether a diff names it.

The loop knows nothing of stepdiff. Like many JAX jobs, it takes its data from PyTorch's loader.
"""

import argparse
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from torch.utils.data import DataLoader

WIDTH, TOKENS, BLOCKS = 4096, 8192, 3
FAULTS = "none", "loader", "module"


class Tokens:
    def __init__(self, batches: int, delay_s: float) -> None:
        self.batches, self.delay_s = batches, delay_s

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> Any:
        time.sleep(self.delay_s)
        return np.arange(TOKENS, dtype=np.int32) % 256


class Mixer(nn.Module):
    repeats: int

    @nn.compact
    def __call__(self, x: Any) -> Any:
        weights = self.param("weights", nn.initializers.lecun_normal(), (WIDTH, WIDTH), x.dtype)
        for _ in range(self.repeats):
            x = x @ weights
        return x


class Model(nn.Module):
    repeats: int

    @nn.compact
    def __call__(self, tokens: Any) -> Any:
        x = nn.Embed(256, WIDTH, param_dtype=jnp.bfloat16)(tokens)
        for _ in range(BLOCKS):
            x = nn.tanh(nn.Dense(WIDTH, use_bias=False, param_dtype=jnp.bfloat16)(x))
        return Mixer(self.repeats)(x)


def train(fault: str, steps: int) -> None:
    model = Model(2 if fault == "module" else 1)
    data = Tokens(steps, 0.015 if fault == "loader" else 0)
    weights = jax.jit(model.init)(jax.random.key(0), data[0])

    @jax.jit
    def train_step(weights: Any, tokens: Any) -> Any:
        loss, gradients = jax.value_and_grad(lambda w: (model.apply(w, tokens) ** 2).mean())(
            weights
        )
        return jax.tree.map(lambda w, g: w - 1e-4 * g, weights, gradients), loss

    for step, tokens in enumerate(DataLoader(data, batch_size=None, collate_fn=np.asarray)):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            weights, loss = train_step(weights, tokens)
    print("result", float(loss))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fault", choices=FAULTS)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--wait", action="store_true", help="for a line of input, before training")
    options = parser.parse_args()
    if options.wait:
        print("ready", flush=True)
        sys.stdin.readline()
    train(options.fault, options.steps)


if __name__ == "__main__":
    main()
