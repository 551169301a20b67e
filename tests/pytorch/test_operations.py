"""Single operations that are cut, and random programs, against eager PyTorch."""

# ruff: noqa: B023

import random

import pytest
import scipy.io
import scipy.sparse
import torch
import torch.nn.functional as F
from torch_support import assert_same, recorder_of

import outcore
from outcore.torch import fetch, offload


def indices(limit, *shape):
    return torch.randint(limit, shape)


def batch_norm(x, weight, bias, training=True):
    running = x.new_zeros(x.shape[1]), x.new_ones(x.shape[1])
    return F.batch_norm(x + 100, *running, weight, bias, training), *running


def attention(q, k, v, **options):
    return F.scaled_dot_product_attention(q, k, v, enable_gqa=True, **options)


def put(x, rows):
    y = x.clone()
    y[torch.randperm(len(x))[: len(rows)] - 3] = rows
    y[torch.rand(len(x)) < 0.3] = 2.0
    return y


VOLUME, HEADS = (1, 3, 24, 9, 10), [(1, 2, 100, 8), (1, 1, 100, 8), (1, 1, 100, 8)]
CASES = {
    "product": (torch.matmul, (130, 70), (70, 90)),
    "long product": (lambda a, b: a.t() @ b, (3000, 5), (3000, 6)),
    "batched product": (torch.matmul, (3, 2, 50, 40), (2, 40, 60)),
    "linear": (F.linear, (3, 37, 60), (101, 60), (101,)),
    "wide linear": (F.linear, (2, 5000), (3, 5000), (3,)),
    "broadcast": (lambda a, b, c: (a * b.mT + c).tanh(), (5, 60, 50), (50, 60), (5, 1, 1)),
    "softmax": (lambda x: (x.softmax(0), x.log_softmax(1)), (70, 111)),
    "long softmax": (lambda x: x.softmax(1), (2, 6000)),
    "loss": (
        lambda x: F.cross_entropy(x, indices(99, 80), torch.rand(99).double(), ignore_index=3),
        (80, 99),
    ),
    "smoothed loss": (lambda x: F.cross_entropy(x, indices(99, 80), label_smoothing=0.1), (80, 99)),
    "volume loss": (
        lambda x: F.cross_entropy(x, indices(3, 1, 24, 9, 10), reduction="none"),
        VOLUME,
    ),
    "other losses": (
        lambda x, y: F.mse_loss(x, y) + F.binary_cross_entropy_with_logits(x, y.sigmoid()),
        (90, 70),
        (90, 70),
    ),
    "reductions": (
        lambda x: (
            x.sum(0),
            x.mean(),
            x.var(0),
            x.std(1),
            x.amax((0, 2)),
            x.norm(),
            x.logsumexp(0),
            x.max(),
            x.max(2)[0],
            x.argmax(1),
        ),
        (40, 30, 7),
    ),
    "layer norm": (lambda x, w, b: F.layer_norm(x, (40,), w, b), (7, 33, 40), (40,), (40,)),
    "batch norm": (batch_norm, (9, 4, 12, 12), (4,), (4,)),
    "batch norm of a volume": (batch_norm, VOLUME, (3,), (3,)),
    "fixed batch norm": (lambda *a: batch_norm(*a, False), (9, 4, 12, 12), (4,), (4,)),
    "group norm": (lambda x, w, b: F.group_norm(x, 2, w, b), (2, 4, 30, 30), (4,), (4,)),
    "attention by heads": (attention, (5, 4, 20, 8), (5, 2, 20, 8), (5, 2, 20, 8)),
    "causal attention": (lambda *a: attention(*a, is_causal=True), *HEADS),
    "masked attention": (lambda *a: attention(*a, attn_mask=torch.rand(100, 100) < 0.01), *HEADS),
    "convolution by samples": (
        lambda *a: F.conv2d(*a, padding=1),
        (30, 2, 6, 6),
        (3, 2, 3, 3),
        (3,),
    ),
    "heavy convolution": (F.conv2d, (2, 6, 4, 4), (60, 6, 3, 3), (60,)),
    "convolution by slabs": (
        lambda *a: F.conv3d(*a, padding=1),
        (1, 2, 30, 4, 3),
        (1, 2, 3, 1, 2),
        (1,),
    ),
    "strided slabs": (
        lambda *a: F.conv2d(*a, None, (3, 1), (4, 0), (2, 1), 2),
        (2, 2, 200, 7),
        (4, 1, 3, 2),
    ),
    "transposed slabs": (lambda *a: F.conv_transpose1d(*a, 2, 1, 1), (1, 2, 900), (2, 3, 4), (3,)),
    "pooling": (
        lambda x: (F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 2), F.interpolate(x, scale_factor=2)),
        (3, 20, 10, 10),
    ),
    "embedding": (lambda w: F.embedding(indices(400, 5, 30), w, 7), (400, 20)),
    "indexing": (
        lambda x: (
            x[torch.rand(300) < 0.5],
            x[indices(300, 9) - 300, indices(20, 9)],
            x.index_select(1, indices(20, 30)),
        ),
        (300, 20),
    ),
    "later indices": (
        lambda x: (x[..., indices(20, 2, 3)], x[:, indices(9, 4), indices(20, 4)]),
        (40, 9, 20),
    ),
    "triangles": (
        lambda x: (x.tril(-3), x.t().triu(2), x.roll((5, -7), (0, 1)), x.roll(9)),
        (90, 70),
    ),
    "putting": (put, (300, 20), (100, 20)),
    "gathering": (lambda x: x.gather(1, indices(50, 120, 3)), (120, 50)),
    "joining": (
        lambda x, y: (
            torch.cat([x, y]),
            torch.cat([x, y], 1),
            torch.stack([x, y], 2),
            x.repeat(2, 1),
        ),
        (90, 40),
        (90, 40),
    ),
    "slicing": (
        lambda x: (
            x[3:-9:2, 1:] * 1,
            x[:, 4] * 1,
            F.pad(x, (2, -1, -3, 4), value=0.5),
            x.t().contiguous(),
        ),
        (150, 40),
    ),
    "random": (
        lambda x: F.dropout(x, 0.3) + torch.randn_like(x) + torch.rand_like(x.t()).t(),
        (101, 41),
    ),
    "complex": (lambda x: (torch.view_as_complex(x).conj() * 1j).abs(), (90, 40, 2)),
}


@pytest.mark.parametrize("name", CASES)
def test_a_cut_operation_and_its_gradient(budget, name):
    budget(4096)
    function, *shapes = CASES[name]
    results = []
    for prepare in (lambda tensor: tensor), offload:
        torch.manual_seed(0)
        inputs = [prepare(torch.randn(s, dtype=torch.float64, requires_grad=True)) for s in shapes]
        runs = recorder_of(inputs[0]).oversized if prepare is offload else 0
        outputs = function(*inputs)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        sum(
            (each * torch.rand(each.shape)).sum() for each in outputs if each.requires_grad
        ).backward()
        results.append(
            [outputs, [each.grad for each in inputs], [each.stride() for each in outputs]]
        )
    assert_same(results[1], results[0], 1e-10)
    assert recorder_of(inputs[0]).oversized == runs


def random_view(choose, x):
    dim = choose.randrange(x.dim())
    size = x.shape[dim]
    start = choose.randrange(size)
    views = [
        lambda: x.transpose(0, dim),
        lambda: x.narrow(dim, start, choose.randint(1, size - start)),
        lambda: x[
            (slice(None),) * dim
            + (slice(start % 2 if size > 1 else 0, None, choose.randint(1, 3)),)
        ],
        lambda: x.select(dim, start) if x.dim() > 1 else x[None],
        lambda: x.reshape(-1, size),
        lambda: x.chunk(2, dim)[-1],
        lambda: x.diagonal() if x.dim() > 1 else x.detach(),
        lambda: x.detach().unsqueeze_(0).transpose_(0, 1) if x.dim() < 4 else x,
    ]
    return choose.choice(views)()


def random_program(seed, prepare):
    choose = random.Random(seed)
    torch.manual_seed(seed)
    pool = [
        prepare(torch.randn(choose.randint(2, 12), 9, choose.randint(2, 20)).double())
        for _ in range(2)
    ]
    buffer, seen = torch.zeros(1, dtype=torch.float64), []
    for _ in range(30):
        x = choose.choice(pool)
        other = choose.choice([each for each in pool if each.shape == x.shape]).clone()
        dim, number = choose.randrange(x.dim()), choose.choice([2, -0.5])
        actions = [
            *[lambda: random_view(choose, x)] * 5,
            lambda: x.mul_(number),
            lambda: x.add_(other, alpha=number).sin_(),
            lambda: x.copy_(torch.randn(x.shape[-1])),
            lambda: x.fill_(number) if x.numel() < 200 else x.uniform_(),
            lambda: x.sub_(buffer.add_(1)),
            lambda: torch.add(other, 1, out=x),
            lambda: torch.where(x > 0, x, other) * number,
            lambda: x - x.mean(dim, keepdim=True),
            lambda: x.cumsum(dim).clamp(-3, 3),
            lambda: (x @ other.mT).cos() if x.dim() > 1 and x.shape[-2] < 40 else x,
            lambda: seen.append(x.sum().reshape(1)) or (x if x.flatten()[0].item() > 0 else other),
            lambda: buffer.add_(x.flatten()[:1]).clamp_(-1, 1) is None or x,
        ]
        pool.append(choose.choice(actions)())
        if len(pool) > 6:
            del pool[choose.randrange(len(pool))]
    return pool, seen, buffer


@pytest.mark.parametrize("piece", [None, 1000])
def test_random_programs_with_views_and_changes_in_place(budget, piece):
    budget(piece)
    for seed in range(15):
        wanted = random_program(seed, lambda tensor: tensor)
        assert_same(random_program(seed, offload), wanted, 1e-9)


def test_half_precision_is_summed_in_single(budget):
    budget(1024)
    assert offload(torch.ones(300_000, dtype=torch.bfloat16)).sum().item() == pytest.approx(
        3e5, 5e-3
    )


def test_an_operation_that_cannot_be_cut_names_a_budget_that_works(budget):
    budget(memory="90M")
    x = torch.randn(4_000_000)
    with pytest.raises(outcore.BudgetError, match=r"aten\.cumsum.*\[4000000\].*least") as refusal:
        offload(x.double()).cumsum(0)
    budget(memory=refusal.value.least_memory)
    assert_same(offload(x.double()).cumsum(0), x.double().cumsum(0))


def test_a_budget_too_small_for_pytorch_is_refused(budget):
    budget(memory="40M")
    with pytest.raises(outcore.BudgetError, match="PyTorch's kernels") as refusal:
        offload(torch.ones(3))
    budget(memory=refusal.value.least_memory)
    assert offload(torch.ones(3)).sum().item() == 3


def test_wrong_calls_raise_at_their_line(budget):
    budget(1024)
    x = offload(torch.ones(40, 30))
    for wrong in (
        lambda: x @ x,
        lambda: x.view(7),
        lambda: x[1:].add_(x[:-1]),
        lambda: x.long().mul_(0.5),
    ):
        with pytest.raises(RuntimeError):
            wrong()
    assert x.sum().item() == 1200


def test_errors_that_programs_catch_come_at_once(budget):
    budget()
    x, plain = offload(-torch.eye(3)), torch.ones(3, 3)
    with pytest.raises(torch.linalg.LinAlgError):
        torch.linalg.cholesky(x)
    with pytest.raises(outcore.InputError, match="copy_"):
        plain.data = x
    with pytest.raises(RuntimeError, match="more than one"):
        bool(x)
    plain.data = plain + 1
    assert plain.sum() == 18 and torch.allclose(x, x + 1e-9) and not torch.allclose(x, plain)
    assert torch.tensor([x[0, 0], x.sum()]).tolist() == [-1, -3]
    assert torch.tensor([x.long().sum()]).item() == -3 and torch.tensor([x.any()]).item() is True


def test_values_come_out_as_copies(budget):
    budget(1024)
    plain = torch.arange(1200.0).view(40, 30)
    x = offload(plain)
    assert (
        x.t().tolist() == plain.t().tolist() and "1.1990e+03" in repr(x) and torch.equal(x, plain)
    )
    with pytest.raises(ValueError, match="read-only"):
        x.numpy()[0] = 1
    fetch(x).zero_()
    x.data = x.data + 1
    assert (x.numpy() == plain.numpy() + 1).all()


@pytest.mark.parametrize("piece", [None, 2048])
def test_a_sparse_matrix_multiplies_and_passes_gradients(budget, piece, tmp_path):
    budget(piece)
    matrix = scipy.sparse.random(300, 200, 0.03, "csr", random_state=1)
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix)
    dense = torch.from_numpy(matrix.toarray())
    for source in matrix, tmp_path / "a.mtx":
        x = torch.randn(200, 5, dtype=torch.float64, requires_grad=True)
        own = offload(x)
        found, wanted = torch.sparse.mm(outcore.torch.sparse(source), own), dense @ x
        found.square().sum().backward()
        wanted.square().sum().backward()
        assert_same([found, own.grad], [wanted, x.grad], 1e-12)
    with pytest.raises(outcore.InputError, match="takes 200 rows"):
        outcore.torch.sparse(matrix) @ torch.ones(300, 2)
