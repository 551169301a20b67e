import torch
import transformers as tf
from torch.utils._pytree import tree_flatten

from outcore.torch import fetch


def assert_same(found, wanted, tolerance=1e-5):
    """Each tensor's error is measured against its largest element."""
    (found, form), (wanted, wanted_form) = tree_flatten(found), tree_flatten(wanted)
    assert form == wanted_form
    for one, other in zip(found, wanted, strict=True):
        if not isinstance(other, torch.Tensor):
            assert one == other
            continue
        finite = other.detach()[other.isfinite()]
        scale = float(finite.abs().max()) if finite.numel() and finite.dtype != torch.bool else 0
        is_exact = not (other.is_floating_point() or other.is_complex())
        limit = 0 if is_exact else tolerance * max(scale, 1e-2)
        torch.testing.assert_close(fetch(one), other.detach(), rtol=0, atol=limit, equal_nan=True)


def recorder_of(tensor):
    return tensor._owner.recorder


def text_batch(step, vocabulary=301):
    """The shapes vary, and some rows are padded."""
    tokens = torch.randint(vocabulary, (3, 12 + 4 * (step % 2)))
    mask = torch.ones_like(tokens)
    mask[0, -3:] = step % 2
    return dict(input_ids=tokens, attention_mask=mask, labels=tokens.masked_fill(mask == 0, -100))


def image_batch(step):
    return dict(pixel_values=torch.randn(6, 3, 32, 32), labels=torch.randint(5, (6,)))


SIZES = dict(hidden_size=32, intermediate_size=48, num_hidden_layers=2, num_attention_heads=4)


def llama(**more):
    options = dict(num_key_value_heads=2, tie_word_embeddings=True, attention_dropout=0.1)
    return tf.LlamaForCausalLM(tf.LlamaConfig(vocab_size=301, **{**SIZES, **options, **more}))


def gpt2():
    sizes = dict(n_embd=32, n_layer=2, n_head=4, n_positions=64, bos_token_id=1, eos_token_id=2)
    return tf.GPT2LMHeadModel(tf.GPT2Config(vocab_size=301, **sizes))


def bert():
    return tf.BertForMaskedLM(tf.BertConfig(vocab_size=301, max_position_embeddings=64, **SIZES))


def resnet():
    sizes = dict(embedding_size=8, hidden_sizes=[16, 32], depths=[1, 1], num_labels=5)
    return tf.ResNetForImageClassification(tf.ResNetConfig(**sizes))


def vit():
    options = dict(image_size=32, patch_size=8, num_labels=5, hidden_dropout_prob=0.1)
    return tf.ViTForImageClassification(tf.ViTConfig(**SIZES, **options))


MODELS = {
    "llama": (llama, text_batch),
    "gpt2": (gpt2, text_batch),
    "bert": (bert, text_batch),
    "resnet": (resnet, image_batch),
    "vit": (vit, image_batch),
}


def train(model, optimizer, batch_of, steps):
    losses = []
    for step in range(steps):
        loss = model(**batch_of(step)).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    return losses
