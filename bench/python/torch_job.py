"""One case of bench/pytorch.py: torch_job.py CASE LIBRARY STEPS FOLDER [BUDGET]."""

import json
import sys
import time
from typing import Any

import torch
from transformers import LlamaForCausalLM, ResNetForImageClassification

case, library, steps, folder, *budget = sys.argv[1:]
if library == "outcore":
    import outcore.torch

    outcore.config(memory=budget[0] if budget else None, scratch=folder)
else:
    import accelerate  # noqa: F401
    import torch._dynamo  # An optimiser would import it.

NAMES = {
    "resnet": "microsoft/resnet-50",
    "large": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}


def resident_bytes() -> int:
    with open("/proc/self/status", encoding="ascii") as status:
        return next(int(line.split()[1]) << 10 for line in status if line.startswith("VmRSS:"))


def load() -> Any:
    kind = ResNetForImageClassification if case == "resnet" else LlamaForCausalLM
    name = NAMES.get(case, "HuggingFaceTB/SmolLM2-135M-Instruct")
    if library == "outcore":
        return outcore.torch.from_pretrained(kind, name, dtype=torch.float32)
    if library == "accelerate":
        places = {"device_map": "auto", "max_memory": {"cpu": "200MiB"}, "offload_folder": folder}
        return kind.from_pretrained(name, dtype=torch.float32, **places)
    return kind.from_pretrained(name, dtype=torch.float32)


def step() -> float:
    """It returns a number that all libraries must agree on."""
    if case == "decode":
        tokens = model.generate(batch["input_ids"][:1, :8], min_new_tokens=16, max_new_tokens=16)
        return float(tokens.sum())
    if case == "forward":
        with torch.no_grad():
            return float(model(**batch).loss)
    loss = model(**batch).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    return float(loss.detach())


imports = resident_bytes()
torch.manual_seed(0)
model = load().train(case not in ("forward", "decode"))
if case == "resnet":
    optimizer = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
    batch = {"pixel_values": torch.randn(32, 3, 224, 224), "labels": torch.randint(1000, (32,))}
else:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    text = torch.randint(49152, (1 if case == "large" else 4, 256))
    batch = {"input_ids": text, "labels": text}
seconds, results = [], []
for _ in range(int(steps)):
    began = time.perf_counter()
    results.append(step())
    seconds.append(time.perf_counter() - began)
print(json.dumps({"imports": imports, "seconds": seconds, "results": results}))
