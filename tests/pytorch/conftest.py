import gc

import pytest
import torch

import outcore
import outcore.torch
from outcore.torch import _recorder

torch.set_num_threads(1)


@pytest.fixture
def budget(monkeypatch, tmp_path):
    """`budget(piece)` makes small tensors behave as large ones: they lie in pieces of that many
    bytes, and operations on them are cut."""
    divide, settings = _recorder.divide, []

    def choose(piece=None, **options):
        def divide_finely(*arguments):
            return divide(*arguments)._replace(piece=piece, task=5 * piece, temporaries=3 * piece)

        monkeypatch.setattr(_recorder, "divide", divide_finely if piece else divide)
        scratch = tmp_path / f"scratch{len(settings)}"
        scratch.mkdir()
        settings.append(outcore.config(**{"memory": "300M", "scratch": scratch, **options}))

    yield choose
    for each in reversed(settings):
        each.__exit__()
    gc.collect(0)
