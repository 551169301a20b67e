"""Trains a graph convolutional network (Kipf and Welling, 2017) on all of a graph at each step.

    python graph_network.py --vertices 2000000 --memory 400M

The graph is made up: most edges join vertices of one class. `outcore.torch.sparse` also takes the
path of a Matrix Market file or a CSR folder. Without --memory it is plain PyTorch.
"""

import argparse
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import nn

import outcore
import outcore.torch

CLASSES, FEATURES, HIDDEN, DEGREE = 4, 16, 64, 5


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(FEATURES, HIDDEN), nn.Linear(HIDDEN, CLASSES)

    def forward(self, adjacency: Any, features: torch.Tensor) -> torch.Tensor:
        hidden = torch.relu(adjacency @ self.first(features))
        return adjacency @ self.second(nn.functional.dropout(hidden, 0.2, self.training))


def normalised_adjacency(vertices: int) -> Any:
    """A vertex's class is its number modulo CLASSES."""
    random = np.random.default_rng(0)
    sources = np.repeat(np.arange(vertices), DEGREE)
    jumps = CLASSES * random.integers(vertices // CLASSES, size=len(sources))
    targets = (sources + jumps + (random.random(len(sources)) < 0.1)) % vertices
    edges = scipy.sparse.coo_array(
        (np.ones(len(sources), "f4"), (sources, targets)), (vertices,) * 2
    )
    edges = edges + edges.T + scipy.sparse.eye_array(vertices, dtype="f4")
    scale = scipy.sparse.diags_array(edges.sum(1) ** -0.5)
    return (scale @ edges @ scale).tocoo()


def main(words: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory")
    parser.add_argument("--vertices", type=int, default=100_000)
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args(words)

    torch.manual_seed(0)
    matrix = normalised_adjacency(options.vertices)
    labels = torch.arange(options.vertices) % CLASSES
    features = torch.randn(options.vertices, FEATURES) + nn.functional.one_hot(labels, FEATURES)
    is_known = torch.rand(options.vertices) < 0.1
    model = Network()
    if options.memory:
        outcore.config(memory=options.memory)
        model, features = outcore.torch.offload(model), outcore.torch.offload(features)
        adjacency: Any = outcore.torch.sparse(matrix)
    else:
        places = np.stack([matrix.row, matrix.col])
        adjacency = torch.sparse_coo_tensor(
            places, matrix.data, matrix.shape, check_invariants=True
        )

    optimizer = torch.optim.Adam(model.parameters(), 0.02)
    losses = []
    for step in range(options.steps):
        scores = model(adjacency, features)
        loss = nn.functional.cross_entropy(scores[is_known], labels[is_known])
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        right = (scores.argmax(1) == labels).float().mean()
        print(f"step {step}: loss {losses[-1]:.4f}, {right:.1%} of the vertices right")
    return losses


if __name__ == "__main__":
    main()
