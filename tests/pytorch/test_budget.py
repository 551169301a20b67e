"""The peak of a whole process, less its imports, stays inside the budget."""

import json
import subprocess
import sys

import pytest
import torch
import transformers as tf
from torch_support import assert_same

BUDGET = 140
PROGRAM = f"""
import json, sys, torch, outcore, outcore.torch
from transformers import LlamaForCausalLM

def mib(name):
    return next(int(x.split()[1]) >> 10 for x in open("/proc/self/status") if x.startswith(name))

torch.set_num_threads(1)
imports, folder = mib("VmRSS"), sys.argv[1]
outcore.config(memory="{BUDGET}M", scratch=folder)
model = outcore.torch.from_pretrained(LlamaForCausalLM, folder, dtype=torch.float32)
optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
tokens = torch.arange(0, 300_000, 1875).view(2, 80)
loss = model(tokens, labels=tokens).loss
loss.backward(), optimizer.step(), optimizer.zero_grad()
model.save_pretrained(folder + "/saved")
torch.save(optimizer.state_dict(), folder + "/optimizer.pt")
optimizer.load_state_dict(outcore.torch.load(folder + "/optimizer.pt"))

volume = outcore.torch.offload(torch.nn.Conv3d(1, 24, 3, padding=1))
volume(torch.ones(1, 1, 120, 120, 120)).relu().mean().backward()
print(json.dumps([loss.item(), volume.bias.grad.sum().item() > 0, mib("VmHWM") - imports]))
"""


def test_weights_logits_and_a_volume_that_each_exceed_the_budget(tmp_path):
    sizes = dict(hidden_size=128, intermediate_size=128, num_hidden_layers=1, num_attention_heads=2)
    config = tf.LlamaConfig(vocab_size=300_000, tie_word_embeddings=True, **sizes)
    tf.LlamaForCausalLM(config).bfloat16().save_pretrained(tmp_path)
    output = subprocess.check_output([sys.executable, "-c", PROGRAM, tmp_path])
    loss, has_gradient, added = json.loads(output)
    assert added <= BUDGET and has_gradient

    plain = tf.LlamaForCausalLM.from_pretrained(tmp_path, dtype=torch.float32)
    assert plain.lm_head.weight.nbytes > BUDGET << 20
    tokens = torch.arange(0, 300_000, 1875).view(2, 80)
    wanted = plain(tokens, labels=tokens).loss
    wanted.backward()
    torch.optim.SGD(plain.parameters(), 0.1, momentum=0.9).step()
    assert loss == pytest.approx(wanted.item(), 1e-5)
    saved = tf.LlamaForCausalLM.from_pretrained(tmp_path / "saved")
    assert_same(dict(saved.state_dict()), dict(plain.state_dict()), 1e-4)
