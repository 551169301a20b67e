"""Fine-tunes a language model on a file of text, and saves it.

    python finetune.py HuggingFaceTB/SmolLM2-135M-Instruct book.txt tuned --memory 500M

Without --memory it is plain PyTorch. Only the lines that load the model differ.
"""

import argparse
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import outcore
import outcore.torch


def main(words: list[str] | None = None) -> list[float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("output")
    parser.add_argument("--memory")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--length", type=int, default=256, help="the tokens in each of four rows")
    options = parser.parse_args(words)

    torch.manual_seed(0)
    if options.memory:
        outcore.config(memory=options.memory)
        model = outcore.torch.from_pretrained(
            AutoModelForCausalLM, options.model, dtype=torch.float32
        )
    else:
        model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    tokens = torch.tensor(tokenizer(options.text.read_text("utf-8"))["input_ids"])
    if len(tokens) < options.length:
        parser.error(
            f"{options.text} has only {len(tokens)} tokens, and a row takes {options.length}"
        )
    rows = tokens.unfold(0, options.length, 1)

    optimizer = torch.optim.AdamW(model.train().parameters(), 2e-5)
    losses = []
    for step in range(options.steps):
        batch = rows[torch.randint(len(rows), (4,))]
        loss = model(input_ids=batch, labels=batch).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        print(f"step {step}: loss {losses[-1]:.4f}")
    model.save_pretrained(options.output)
    tokenizer.save_pretrained(options.output)
    return losses


if __name__ == "__main__":
    main()
