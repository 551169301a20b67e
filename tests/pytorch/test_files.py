"""Weights come from files and go to files, which plain PyTorch reads."""

import json
import pickle
import struct

import numpy as np
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file
from torch_support import assert_same, bert, llama, text_batch, train

import outcore
from outcore.torch import Offloaded, from_pretrained, load, offload


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def steps(model, count=2):
    torch.manual_seed(1)
    return train(model.train(), torch.optim.SGD(model.parameters(), 0.1), text_batch, count)


@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16, torch.float16])
def test_shards_are_read_in_place_and_the_result_loads_in_plain_pytorch(budget, tmp_path, stored):
    budget(8192)
    source, saved = tmp_path / "source", tmp_path / "saved"
    original = llama().to(stored)
    original.generation_config.max_length = 77
    original.save_pretrained(source, max_shard_size="20KB")
    before = contents(source)
    assert len(before) > 4
    model = from_pretrained(tf.AutoModelForCausalLM, source, dtype=torch.float32)
    plain = tf.AutoModelForCausalLM.from_pretrained(source, dtype=torch.float32)
    assert model.lm_head.weight is model.model.embed_tokens.weight
    assert all(each._owner.storage.origin for each in model.parameters())
    assert model.generation_config.max_length == 77 and not model.training
    assert_same(steps(model), steps(plain))
    model.save_pretrained(saved)
    again = tf.AutoModelForCausalLM.from_pretrained(saved)
    assert_same(dict(again.state_dict()), dict(plain.state_dict()))
    assert contents(source) == before


def test_a_new_head_and_saving_over_the_source(budget, tmp_path):
    budget(memory="90M")
    bert().save_pretrained(tmp_path)
    models = []
    for opening in from_pretrained, lambda kind, *a, **k: kind.from_pretrained(*a, **k):
        torch.manual_seed(0)
        models.append(opening(tf.BertForSequenceClassification, tmp_path, num_labels=7))
    for each in models[0].parameters():
        each._owner.storage.stays = False
    models[0].save_pretrained(tmp_path)
    tokens = torch.randint(301, (2, 9))
    assert_same(models[0](tokens).logits, models[1](tokens).logits)


def test_a_source_that_changes_is_an_error(budget, tmp_path):
    budget()
    np.save(tmp_path / "a.npy", np.ones(5000))
    x = load(tmp_path / "a.npy")
    np.save(tmp_path / "a.npy", np.zeros(5000))
    with pytest.raises(outcore.Error, match="a.npy.*changed"):
        x.sum().item()


@pytest.mark.parametrize("read", [load, torch.load])
def test_a_run_resumes_from_torch_save(budget, tmp_path, read):
    budget(8192)

    def start(prepare):
        torch.manual_seed(0)
        model = prepare(llama())
        return model, torch.optim.AdamW(model.parameters(), eps=1e-4)

    plain, optimizer = start(lambda model: model)
    wanted = train(plain, optimizer, text_batch, 4)[2:]
    model, optimizer = start(offload)
    train(model, optimizer, text_batch, 2)
    state = dict(
        model=model.state_dict(), optimizer=optimizer.state_dict(), rng=torch.get_rng_state()
    )
    torch.save(state, tmp_path / "run.pt")
    assert b"outcore" not in (tmp_path / "run.pt").read_bytes()
    model, optimizer = start(offload)
    state = read(tmp_path / "run.pt")
    model.load_state_dict(state["model"])
    optimizer.load_state_dict(state["optimizer"])
    torch.set_rng_state(state["rng"])
    (tmp_path / "run.pt").write_bytes(b"")
    assert_same(train(model, optimizer, text_batch, 2), wanted)


def test_a_whole_module_is_pickled_as_a_plain_one(budget):
    budget()
    model = offload(torch.nn.Linear(3, 2))
    data = pickle.dumps(model)
    assert b"outcore.torch" not in data and type(pickle.loads(data).weight) is torch.nn.Parameter
    assert_same(model(torch.ones(1, 3)), pickle.loads(data)(torch.ones(1, 3)))


def test_arrays_and_safetensors_load(budget, tmp_path):
    budget(1000)
    array = np.asfortranarray(np.arange(3000, dtype="i2").reshape(30, 20, 5))
    np.save(tmp_path / "a.npy", array)
    assert (load(tmp_path / "a.npy").numpy() == array).all()
    tensors = dict(
        empty=torch.ones(0, 3), flag=torch.tensor(True), wide=torch.randn(90, 7).bfloat16()
    )
    save_file({name: offload(each) for name, each in tensors.items()}, tmp_path / "a.safetensors")
    for read in load, load_file:
        assert_same(dict(sorted(read(tmp_path / "a.safetensors").items())), tensors, 0)
    assert type(load(tmp_path / "a.safetensors")["wide"]) is Offloaded


def header(**changes):
    text = json.dumps({"w": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8], **changes}})
    return struct.pack("<Q", len(text)) + text.encode() + bytes(8)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "header"),
        (b"version https://git-lfs", "header"),
        (struct.pack("<Q", 3) + b"[1]", "header"),
        (header()[:-1], '"w": the file ends 1 bytes before'),
        (header(dtype="Q4"), '"w": its type Q4'),
        (header(shape=[3]), '"w": 8 bytes do not hold'),
        (header(shape=[-1, -2]), '"w": its shape and offsets'),
        (header(data_offsets=3), '"w": it lacks'),
    ],
)
def test_a_bad_file_of_weights_is_named(budget, tmp_path, data, cause):
    budget()
    (tmp_path / "bad.safetensors").write_bytes(data)
    with pytest.raises(outcore.InputError, match=f"bad.safetensors: .*{cause}"):
        load(tmp_path / "bad.safetensors")


def test_missing_weights_are_named(budget, tmp_path):
    budget()
    llama().save_pretrained(tmp_path, max_shard_size="20KB")
    (shard := next(tmp_path.glob("model-00002*"))).unlink()
    with pytest.raises(outcore.InputError, match=shard.name):
        from_pretrained(tf.AutoModelForCausalLM, tmp_path)
    (tmp_path / "model.safetensors.index.json").unlink()
    with pytest.raises(outcore.InputError, match="no model.safetensors"):
        from_pretrained(tf.AutoModelForCausalLM, tmp_path)
