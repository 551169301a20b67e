"""Trains a convolutional network to find a ball in a noisy volume, on the whole volume at once.

    python segment_volume.py --side 192 --memory 300M

At that size each layer's activations take 432 MiB. Without --memory it is plain PyTorch.
"""

import argparse

import torch
from torch import nn

import outcore
import outcore.torch


def block(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    return [
        nn.Conv3d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(),
    ]


def main(words: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory")
    parser.add_argument("--side", type=int, default=96, help="an even number of voxels")
    parser.add_argument("--steps", type=int, default=10)
    options = parser.parse_args(words)

    torch.manual_seed(0)
    squares = torch.linspace(-1, 1, options.side) ** 2
    is_ball = (squares[:, None, None] + squares[:, None] + squares < 0.5)[None, None]
    volume = torch.randn(is_ball.shape).add_(is_ball)
    model = nn.Sequential(*block(1, 16), *block(16, 16, 2), nn.ConvTranspose3d(16, 1, 2, 2))
    if options.memory:
        outcore.config(memory=options.memory)
        model, volume, is_ball = map(outcore.torch.offload, (model, volume, is_ball))

    optimizer = torch.optim.SGD(model.parameters(), 0.2, momentum=0.9)
    losses = []
    for step in range(options.steps):
        loss = nn.functional.binary_cross_entropy_with_logits(model(volume), is_ball.float())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}")
    return losses


if __name__ == "__main__":
    main()
