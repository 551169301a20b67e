"""Trains a small network of every kind of layer: torch_job.py LIBRARY WIDTH DEVICE [BUDGET]."""

import json
import sys
import time

import torch
from torch import nn

library, width, device, *budget = sys.argv[1], int(sys.argv[2]), *sys.argv[3:]
torch.backends.cudnn.allow_tf32 = False
torch.manual_seed(0)
layer = nn.TransformerEncoderLayer(width, 8, 4 * width, 0, batch_first=True)
model = nn.Sequential(
    nn.Embedding(1000, width),
    nn.TransformerEncoder(layer, 8),
    *[nn.Conv1d(width // 4, width // 4, 3, padding=1), nn.BatchNorm1d(width // 4)],
    *[nn.Linear(width, 1000), nn.Flatten(0, 1)],
)
tokens = torch.randint(1000, (width // 32, width // 4))
if library == "outcore":
    import outcore.torch

    outcore.config(device=device, device_memory=int(budget[0]) if budget else None)
    outcore.torch.offload(model)
else:
    model, tokens = model.to(device), tokens.to(device)
optimizer = torch.optim.AdamW(model.parameters(), 1e-4, eps=1e-4)
losses = []
for _ in range(4):
    began = time.perf_counter()
    loss = nn.functional.cross_entropy(model(tokens), tokens.flatten())
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
print(json.dumps({"losses": losses, "seconds": time.perf_counter() - began}))
