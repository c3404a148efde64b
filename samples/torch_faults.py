"""A PyTorch training loop in which one fault can be planted, to see whether a diff names it.

The loop knows nothing of stepdiff. Its steps are those of its optimizer.
"""

import argparse
import gc
import sys
import tempfile
import time

import torch
import torch._dynamo
from torch import nn

WIDTH, TOKENS, BLOCKS = 4096, 8192, 3
FAULTS = "none", "loader", "item", "gc", "recompile", "checkpoint", "module"


class Tokens(torch.utils.data.Dataset):
    def __init__(self, batches: int, delay_s: float) -> None:
        self.batches, self.delay_s = batches, delay_s

    def __len__(self) -> int:
        return self.batches

    def __getitem__(self, index: int) -> torch.Tensor:
        time.sleep(self.delay_s)
        return torch.arange(TOKENS) % 256


class Gate(nn.Module):
    def __init__(self, repeats: int) -> None:
        super().__init__()
        self.repeats = repeats

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for _ in range(self.repeats):
            x = torch.tanh(x)
        return x


class Block(nn.Module):
    def __init__(self, repeats: int) -> None:
        super().__init__()
        self.up, self.down = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(2))
        self.gate = Gate(repeats)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.down(self.gate(self.up(x)))


class Model(nn.Module):
    def __init__(self, repeats: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(256, WIDTH)
        self.blocks = nn.Sequential(*(Block(repeats) for _ in range(BLOCKS)))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        return self.blocks(self.embedding(tokens))


def loss_of(output: torch.Tensor, form: str) -> torch.Tensor:
    """A new form is compiled anew."""
    return output.square().mean() * len(form)


def train(fault: str, steps: int) -> None:
    torch.manual_seed(0)
    data = Tokens(steps, 0.015 if fault == "loader" else 0)
    loader = torch.utils.data.DataLoader(data, batch_size=None, num_workers=1, pin_memory=True)
    with torch.device("cuda"):
        model = Model(6 if fault == "module" else 1).bfloat16()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-4, fused=True)
    compiled_loss = torch.compile(loss_of, backend="aot_eager")
    for step, tokens in enumerate(loader):
        with torch.cuda.nvtx.range("model"):
            output = model(tokens.cuda(non_blocking=True))
        loss = compiled_loss(output, str(min(step, 40) // 6 if fault == "recompile" else 0))
        if fault == "item":
            loss.item()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        if fault == "gc" and step % 20 == 19:
            gc.collect()
        if fault == "checkpoint" and step % 60 == 59:
            with tempfile.TemporaryFile() as file:
                torch.save(model.state_dict(), file)
    print("result", loss.item())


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
