"""Each example gives plain PyTorch's losses."""

import re
import runpy
from pathlib import Path

import pytest
import tokenizers
import transformers as tf
from torch_support import assert_same, llama, text_batch

EXAMPLES = Path(__file__).parents[2] / "examples" / "pytorch"


def example(name):
    return runpy.run_path(str(EXAMPLES / name))["main"]


@pytest.mark.parametrize(
    ("name", "size"), [("segment_volume.py", "--side=24"), ("graph_network.py", "--vertices=4000")]
)
def test_a_network_whose_activations_lie_in_many_pieces(budget, name, size):
    budget(200_000)
    wanted = example(name)([size, "--steps=3"])
    assert example(name)([size, "--steps=3", "--memory=300M"]) == pytest.approx(wanted, 1e-4)
    assert wanted[-1] < wanted[0]


def test_fine_tuning(budget, tmp_path):
    budget(8192)
    words = {f"w{n}": n for n in range(301)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(words, "w0"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tf.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(tmp_path / "model")
    llama().save_pretrained(tmp_path / "model")
    (tmp_path / "text").write_text(" ".join(words))
    results = []
    for name, more in ("plain", []), ("own", ["--memory=300M"]):
        paths = [str(tmp_path / each) for each in ("model", "text", name)]
        losses = example("finetune.py")([*paths, "--steps=3", "--length=12", *more])
        results.append((losses, dict(tf.AutoModel.from_pretrained(paths[2]).state_dict())))
    assert results[1][0] == pytest.approx(results[0][0], 1e-5)
    assert_same(results[1][1], results[0][1], 1e-4)


def test_the_manuals_code(budget, tmp_path, monkeypatch):
    budget()
    monkeypatch.chdir(tmp_path)
    llama().save_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
    names = {"batches": [text_batch(0), text_batch(1)]}
    page = (EXAMPLES.parents[1] / "docs" / "pytorch.md").read_text()
    for code in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(code, names)
    assert names["plan"].predicted_seconds > 0 and (tmp_path / "tuned" / "config.json").exists()
