"""After an error or Ctrl-C, the weights are those of a whole step, or reading them is an error."""

import os
import signal
import time

import pytest
import torch
from torch import nn
from torch_support import assert_same, recorder_of

import outcore
from outcore.torch import _programs, offload, synchronize


class Run:
    def __init__(self, prepare):
        torch.manual_seed(0)
        self.model = prepare(nn.Sequential(nn.Embedding(20, 8), nn.Linear(8, 8), nn.Linear(8, 5)))
        self.optimizer = torch.optim.AdamW(self.model.parameters(), weight_decay=0.5)

    def step(self, label=1):
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(torch.arange(4)), torch.full((4,), label))
        loss.backward()
        self.optimizer.step()
        return loss

    def weights(self):
        return dict(self.model.state_dict())


@pytest.fixture
def runs(budget):
    """A plain run and an offloaded one, after a step."""
    budget()
    plain, own = Run(lambda model: model), Run(offload)
    assert plain.step().item() == own.step().item()
    return plain, own


def at_first_update(monkeypatch, action):
    """Acts on the worker, just after the first weight has been updated."""
    call = _programs.Runner.__call__

    def call_and_act(self, number, *arguments):
        call(self, number, *arguments)
        if self.tasks[number][1].name == "addcdiv_":
            monkeypatch.setattr(_programs.Runner, "__call__", call)
            action(self)

    monkeypatch.setattr(_programs.Runner, "__call__", call_and_act)


def press_ctrl_c(times):
    for _ in range(times):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.4)


def test_a_bad_batch_leaves_the_weights_and_training_goes_on(runs):
    plain, own = runs
    loss = own.step(label=99)
    with pytest.raises(IndexError, match="99"):
        synchronize()
    assert_same(own.weights(), plain.weights(), 0)
    with pytest.raises(outcore.Error, match="no values.*99"):
        loss.item()
    assert own.step().item() == plain.step().item()


def test_a_bad_first_batch_leaves_the_optimiser_new(budget):
    budget()
    plain, own = Run(lambda model: model), Run(offload)
    with pytest.raises(IndexError, match="99"):
        own.step(label=99).item()
    assert own.step().item() == plain.step().item()
    assert_same(own.weights(), plain.weights(), 0)


def test_ctrl_c_finishes_the_step(runs, monkeypatch):
    plain, own = runs
    plain.step(), own.step()
    at_first_update(monkeypatch, lambda runner: press_ctrl_c(1))
    with pytest.raises(KeyboardInterrupt):
        synchronize()
    assert_same(own.weights(), plain.weights(), 0)


def test_ctrl_c_finishes_a_step_that_is_too_long_to_record_at_once(runs, monkeypatch):
    plain, own = runs
    recorder_of(own.model[0].weight).most_tasks = 8
    plain.step()
    at_first_update(monkeypatch, lambda runner: press_ctrl_c(1))
    with pytest.raises(KeyboardInterrupt):
        own.step()
    assert_same(own.weights(), plain.weights(), 0)


@pytest.mark.parametrize("cause", ["ctrl-c", "kernel"])
def test_half_a_step_cannot_be_read_until_the_weights_are_loaded(runs, monkeypatch, cause):
    plain, own = runs
    own.step()

    def stop(runner):
        press_ctrl_c(2) if cause == "ctrl-c" else setattr(runner, "failure", MemoryError())

    at_first_update(monkeypatch, stop)
    with pytest.raises((KeyboardInterrupt, MemoryError)):
        synchronize()
    for weight in own.model.parameters():
        with pytest.raises(outcore.Error, match="no values"):
            weight.tolist()
    own.model.load_state_dict(plain.weights())
    assert_same(own.weights(), plain.weights(), 0)


@pytest.mark.parametrize("has_run", [False, True])
def test_a_step_that_is_left_while_it_is_recorded(runs, has_run):
    plain, own = runs

    class Interrupted(torch.optim.SGD):
        @torch.no_grad()
        def step(self):
            own.model[1].weight.add_(1)
            synchronize() if has_run else None
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Interrupted(own.model.parameters()).step()
    if has_run:
        with pytest.raises(outcore.Error, match="cut short"):
            own.model[1].weight.tolist()
    else:
        assert_same(own.weights(), plain.weights(), 0)


def test_a_plan_runs_nothing_and_its_curve_falls(budget):
    budget(memory="120M")
    with torch.device("meta"):
        model = nn.Sequential(*[nn.Linear(1024, 1024) for _ in range(12)])
    for weight in offload(model).parameters():
        weight.detach().zero_()
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(16, 1024)).sum().backward()
    optimizer.step()
    recorder = recorder_of(model[0].weight)
    runs, plan = recorder.runs, outcore.torch.plan(sweep=True)
    assert recorder.runs == runs and plan.peak_bytes <= 120 << 20 and "<svg" in plan.page
    assert plan.curve[0][0] < 120 << 20 < plan.curve[-1][0] and plan.curve[0][1] > plan.curve[-1][1]
    before = outcore._core.traffic_of(recorder.session)[1]
    synchronize()
    assert outcore._core.traffic_of(recorder.session)[1] - before == plan.disk_write_bytes > 0
    with pytest.raises(outcore.InputError, match="no operations are waiting"):
        outcore.torch.plan()
