"""Whole training loops give plain PyTorch's results."""

import copy
import json
import runpy
import sys
from pathlib import Path

import pytest
import torch
from torch import nn
from torch_support import MODELS, assert_same, llama, recorder_of, text_batch, train

import outcore.torch
from outcore.torch import Offloaded, offload


def both(run, make, tolerance=1e-5):
    """Runs it on a plain model and on an offloaded one, from the same seed."""
    results = []
    for prepare in (lambda model: model), offload:
        torch.manual_seed(0)
        model = prepare(make())
        results.append([run(model), dict(model.state_dict()), torch.rand(1)])
    assert all(type(each) is Offloaded for each in model.parameters())
    assert_same(results[1], results[0], tolerance)
    return model


@pytest.mark.parametrize("piece", [None, 8192])
@pytest.mark.parametrize("name", MODELS)
def test_ten_steps_give_the_same_losses_and_weights(budget, name, piece):
    budget(piece)
    make, batch_of = MODELS[name]

    def run(model):
        # With the usual epsilon, Adam turns the rounding of a zero gradient into a full step.
        return train(model, torch.optim.AdamW(model.parameters(), eps=1e-4), batch_of, 10)

    both(run, make, 2e-4 if piece else 1e-5)


@pytest.mark.parametrize("device", ["emulated:1", "emulated:2"])
def test_emulated_devices_do_the_work_within_their_memory(budget, device):
    budget(device=device, device_memory="1M")

    def run(model):
        return train(model, torch.optim.AdamW(model.parameters(), eps=1e-4), text_batch, 3)

    model = both(run, lambda: llama(attention_dropout=0.0, intermediate_size=512), 2e-4)
    weights = sum(each.nbytes for each in model.parameters())
    _, _, to_device, from_device = outcore._core.traffic_of(
        recorder_of(model.lm_head.weight).session
    )
    assert to_device > 2 * weights and from_device > weights


def perceptron():
    return nn.Sequential(
        nn.Linear(40, 70), nn.BatchNorm1d(70), nn.GELU(), nn.Dropout(), nn.Linear(70, 3)
    )


OPTIMIZERS = [
    *(
        (name, {})
        for name in "Adam Adamax NAdam RAdam RMSprop Adagrad Adadelta ASGD Rprop Adafactor".split()
    ),
    ("SGD", dict(momentum=0.9, nesterov=True, weight_decay=0.01)),
    ("SGD", dict(momentum=0.9, foreach=True)),
    ("AdamW", dict(foreach=True, amsgrad=True)),
    ("AdamW", dict(fused=True)),
    ("LBFGS", dict(max_iter=2)),
]


@pytest.mark.parametrize(("name", "options"), OPTIMIZERS)
def test_stock_optimisers_with_a_scheduler_and_clipping(budget, name, options):
    budget(8192)

    def run(model):
        model[0].bias.requires_grad_(False)  # Batch norm leaves it only rounding as a gradient.
        optimizer = getattr(torch.optim, name)(model.double().parameters(), lr=0.01, **options)
        scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 4)

        def closure():
            optimizer.zero_grad(set_to_none=False)
            for _ in range(2):
                loss = model(torch.randn(20, 40, dtype=torch.float64)).square().mean()
                loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 0.5, foreach=options.get("foreach"))
            return loss.detach()

        losses = []
        for _ in range(3):
            losses.append(optimizer.step(closure))
            scheduler.step()
        return losses

    both(run, perceptron, 1e-8)


@pytest.mark.parametrize("piece", [None, 8192])
@pytest.mark.parametrize("mode", ["autocast", "bfloat16", "checkpointing"])
def test_other_ways_to_train(budget, mode, piece):
    budget(piece)

    def run(model):
        model.to(torch.bfloat16 if mode == "bfloat16" else torch.float32)
        model.gradient_checkpointing_enable() if mode == "checkpointing" else None
        optimizer = torch.optim.SGD(model.parameters(), 0.05)
        losses = []
        for step in range(2):
            with torch.autocast("cpu", enabled=mode == "autocast"):
                loss = model(**text_batch(step)).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            losses.append(loss.detach())
        return losses

    both(run, llama, 2e-2 if piece and mode != "checkpointing" else 1e-5)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("options", [{}, {"do_sample": True}, {"num_beams": 2}])
def test_generate_gives_the_same_tokens(budget, mode, options):
    budget(8192)

    def run(model):
        with mode():
            prompt = torch.randint(3, 301, (2, 5))
            return (
                model.eval().generate(prompt, max_new_tokens=5, pad_token_id=0, **options).tolist()
            )

    both(run, lambda: llama(initializer_range=0.5))


def test_branches_on_data_and_recurrent_layers(budget):
    budget()

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.lstm, self.gru = nn.LSTM(4, 6), nn.GRU(4, 6)
            self.encoder = nn.TransformerEncoderLayer(6, 2, 8)

        def forward(self, x):
            y = self.encoder(self.lstm(x)[0] + self.gru(x)[0])
            return y[y > 0].mean() if y[0, 0, 0] > 0 else y.max()

    def run(model):
        optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
        for _ in range(4):
            loss = model(torch.randn(5, 2, 4))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(f"{loss:.3f}")
        return losses

    both(run, Net)


def test_autocast_with_norms_whose_weights_stay_in_single_precision(budget):
    budget()

    def run(model):
        with torch.autocast("cpu"):
            model(torch.randn(6, 8)).float().sin().sum().backward()
        return [each.grad for each in model.parameters()]

    both(
        run,
        lambda: nn.Sequential(
            nn.Linear(8, 8), nn.LayerNorm(8), nn.GroupNorm(2, 8), nn.BatchNorm1d(8)
        ),
    )


def test_an_encoder_with_padding_is_evaluated(budget):
    budget(4096)
    is_padding = torch.arange(30) >= torch.tensor([[20], [30]])

    def run(model):
        with torch.no_grad():
            return model.eval()(torch.randn(2, 30, 16), src_key_padding_mask=is_padding)[
                ~is_padding
            ]

    both(
        run,
        lambda: nn.TransformerEncoder(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True), 2),
    )
    assert torch.backends.mha.get_fastpath_enabled()


def test_a_step_that_repeats_is_lowered_once_and_stores_no_gradient(budget):
    budget()
    model = offload(llama())
    recorder, optimizer = recorder_of(model.lm_head.weight), torch.optim.AdamW(model.parameters())
    losses = train(model, optimizer, lambda step: text_batch(0), 4)
    lowered, runs = recorder.lowered, recorder.runs
    losses += train(model, optimizer, lambda step: text_batch(0), 5)
    assert recorder.lowered == lowered and recorder.runs >= runs + 5
    program, storages = recorder.lower(recorder.imports + recorder.entries, False)
    kept = sum(storages[number].total for number in program.homes)
    assert kept < 3.2 * sum(each.nbytes for each in model.parameters())


def test_an_optimiser_hooks_and_shared_memory_from_before_offloading_still_hold(budget):
    budget()
    plain = perceptron()
    plain.register_buffer("whole", torch.arange(10.0))
    plain.register_buffer("tail", plain.whole[5:])
    results = []
    for model in plain, copy.deepcopy(plain):
        torch.manual_seed(1)
        optimizer = torch.optim.Adam(model.parameters(), eps=1e-3)
        model[4].weight.register_hook(lambda gradient: -gradient)
        for step in range(3):
            offload(model) if step == 1 and model is not plain else None
            model(torch.randn(8, 40)).square().sum().backward()
            optimizer.step()
            model.tail += 1
        results.append(dict(copy.deepcopy(model).state_dict()))
    assert type(optimizer.state[model[0].weight]["exp_avg"]) is Offloaded
    assert_same(results[1], results[0])


def test_a_module_that_changes_its_input_changes_the_callers_tensor(budget):
    budget()
    batch = torch.randn(3, 4)
    wanted = batch.relu()
    offload(nn.Sequential(nn.ReLU(inplace=True), nn.Linear(4, 2)))(batch)
    assert torch.equal(batch, wanted)


def test_a_model_from_the_meta_device_must_be_initialised(budget):
    budget(4096)
    with torch.device("meta"):
        model = nn.Linear(300, 50)
    offload(model)
    with pytest.raises(outcore.Error, match="meta device"):
        model(torch.ones(300))
    torch.manual_seed(3)
    model.reset_parameters()
    torch.manual_seed(3)
    assert_same(dict(model.state_dict()), dict(nn.Linear(300, 50).state_dict()), 0)


@pytest.mark.parametrize(
    "device",
    [
        "emulated:1",
        pytest.param(
            "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
        ),
    ],
)
def test_the_job_of_the_gpu_check(budget, monkeypatch, capsys, device):
    budget(memory="4G", device=None, device_memory=None)
    losses = []
    for words in (
        ["plain", "64", "cpu"],
        ["outcore", "64", device, str(2 << (30 if "cuda" in device else 20))],
    ):
        monkeypatch.setattr(sys, "argv", ["", *words])
        runpy.run_path(str(Path(__file__).parents[2] / "bench" / "gpu_check" / "torch_job.py"))
        losses.append(json.loads(capsys.readouterr().out)["losses"])
    assert losses[1] == pytest.approx(losses[0], 1e-4)
