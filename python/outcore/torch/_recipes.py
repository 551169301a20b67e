"""The tasks that carry out one call. A recipe serves all calls with the same layouts."""

from __future__ import annotations

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from .._errors import Error
from ._axes import Axes, Combine
from ._calls import Call, aten
from ._costs import flops_of, is_half, out_form_of, temporaries_of, writes_directly
from ._layouts import Layout, Shape, piece_sizes
from ._tiling import Tiling

READ, WRITE, UPDATE = range(3)
OWN = -1
Block = tuple[int, int]
"""An operand's number and one of its pieces, or OWN and one of the recipe's own blocks."""
Kernel = Callable[[list[torch.Tensor], Sequence[Any]], object]
"""It takes a task's views, and what differs from call to call."""


class Step(NamedTuple):
    name: str
    kernel: Kernel
    blocks: list[tuple[Block, int]]
    """With their modes. WRITE means that all of the block is set."""
    views: list[tuple[int, torch.dtype, int, Shape, Shape, int, int]]
    """Each one's place in `blocks`, type, size of element, shape, strides, offset and bits."""
    flops: float
    touched: int
    temporaries: int
    suits_devices: bool


class Recipe:
    def __init__(self, operands: Sequence[Layout], changes: Sequence[bool], is_cheap: bool) -> None:
        self.operands, self.changes = list(operands), list(changes)
        self.is_cheap = is_cheap
        self.steps: list[Step] = []
        self.own: list[int] = []
        """The bytes of the blocks to which parts that lie in several pieces are copied."""

    def bytes_of(self, block: Block) -> int:
        number, piece = block
        if number == OWN:
            return self.own[piece]
        operand = self.operands[number]
        return max(min(operand.piece, operand.total - piece * operand.piece), 1)

    def most_blocks(self, page: int = 4096) -> int:
        """The most bytes that one task has in blocks, each of which fills up its last page."""
        sizes = (sum(self.bytes_of(b) + page for b, _ in step.blocks) for step in self.steps)
        return max(sizes, default=0)

    def most_temporaries(self) -> int:
        return max((step.temporaries for step in self.steps), default=0)

    def streams(self) -> bool:
        """Whether its tasks share so little that their order does not count."""
        uses = collections.Counter(block for step in self.steps for block, _ in step.blocks)
        shared = {block[0] for block, count in uses.items() if count > 1 and block[0] != OWN}
        return (
            not self.own
            and sum(self.operands[n].piece < self.operands[n].total for n in shared) < 2
        )

    def add(
        self,
        name: str,
        kernel: Kernel,
        views: Sequence[tuple[Block, Layout, int]],
        flops: float = 0,
        temporaries: int = 0,
        suits_devices: bool = True,
    ) -> None:
        """Each view has its offset within its block, and its own mode."""
        modes: dict[Block, int] = {}
        for block, view, mode in views:
            if mode == WRITE and (view.nbytes < self.bytes_of(block) or not view.is_dense):
                mode = UPDATE
            modes[block] = mode if modes.get(block, mode) == mode else UPDATE
        places = {block: place for place, block in enumerate(modes)}
        described = [
            (places[block], v.dtype, v.dtype.itemsize, v.shape, v.stride, v.offset, v.bits)
            for block, v, _ in views
        ]
        touched = sum(view.nbytes for _, view, _ in views) + 2 * temporaries
        self.steps.append(
            Step(
                name,
                kernel,
                [*modes.items()],
                described,
                flops,
                touched,
                temporaries,
                suits_devices,
            )
        )

    def add_copies(
        self, number: int, part: Layout, block: Block, copy: Layout, gathers: bool
    ) -> None:
        """Between a part of an operand and a block of the recipe's, with a task for each piece."""
        by_piece: dict[int, list[tuple[Block, Layout, int]]] = collections.defaultdict(list)
        distinct = tuple(n if s else 1 for n, s in zip(part.shape, part.stride, strict=True))
        for piece, begin, shape in part._replace(shape=distinct).boxes():
            there = (number, piece), within(part.part(begin, shape), piece)
            here = block, copy.part(begin, shape)
            target, source = (here, there) if gathers else (there, here)
            by_piece[piece] += (*target, WRITE), (*source, READ)
        for views in by_piece.values():
            self.add("gather" if gathers else "scatter", copy_pairs, views)


def within(part: Layout, piece: int) -> Layout:
    return part._replace(offset=part.offset - piece * part.per_piece if part.span else 0)


def copy_pairs(views: list[torch.Tensor], _: Sequence[Any]) -> None:
    for target, source in zip(views[::2], views[1::2], strict=True):
        target.copy_(source)


def recipe_for(call: Call, axes: Axes | None = None, tiling: Tiling | None = None) -> Recipe:
    """Without a tiling, the kernel is called once."""
    tiles = list(tiling.tiles(axes)) if axes and tiling else [call.inputs + call.outputs]
    changes = call.changes + [True] * len(call.outputs)
    recipe = Recipe(call.inputs + call.outputs, changes, call.traits.is_elementwise)
    uses_left = collections.Counter(each for parts in tiles for each in enumerate(parts))
    places: dict[tuple[int, Layout], tuple[Block, Layout]] = {}
    for parts in tiles:
        views, is_partial = [], []
        for number, part in enumerate(parts):
            is_output, is_first = number >= len(call.inputs), (number, part) not in places
            is_set = is_output or (changes[number] and call.traits.overwrites)
            if is_first:
                is_sum = is_output and uses_left[number, part] > 1
                places[number, part] = place_for(recipe, number, part, is_set, is_sum)
            mode = WRITE if is_set and is_first else UPDATE if changes[number] else READ
            views.append((*places[number, part], mode))
            is_partial += [not is_first] * is_output
        add_call(recipe, call, views, [axes.combine if axes and p else None for p in is_partial])
        for number, part in enumerate(parts):
            uses_left[number, part] -= 1
            block, copy = places[number, part]
            if not uses_left[number, part] and block[0] == OWN and changes[number]:
                recipe.add_copies(number, part, block, copy, gathers=False)
    return recipe


def place_for(
    recipe: Recipe, number: int, part: Layout, is_set: bool, is_sum: bool
) -> tuple[Block, Layout]:
    """Partial results in half precision are summed in single, as PyTorch's kernels do."""
    piece, widens = part.only_piece(), is_sum and is_half(part.dtype)
    if piece is not None and not widens:
        return (number, piece), within(part, piece)
    copy = part.packed(torch.float32 if widens else None)
    block = OWN, len(recipe.own)
    recipe.own.append(copy.piece)
    if not is_set:
        recipe.add_copies(number, part, block, copy, gathers=True)
    return block, copy


def add_call(
    recipe: Recipe,
    call: Call,
    views: list[tuple[Block, Layout, int]],
    combines: list[Combine | None],
) -> None:
    layouts = [view for _, view, _ in views]
    outputs = layouts[len(call.inputs) :]
    has_types = all(a.dtype == b.dtype for a, b in zip(outputs, call.outputs, strict=True))
    is_direct = has_types and writes_directly(call, outputs)
    if is_direct and not any(combines):
        kernel = direct_kernel(call)
    elif is_direct and call.func in (aten.mm.default, aten.bmm.default):
        kernel = add_product
    else:
        kernel, is_direct = copying_kernel(call, combines), False
    temporaries = temporaries_of(call, layouts, is_direct)
    flops = flops_of(call, layouts)
    recipe.add(call.traits.name, kernel, views, flops, temporaries, has_gpu_kernel(call))


def has_gpu_kernel(call: Call) -> bool:
    """An argument that names the CPU would make the result there."""
    keys = "CUDA", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional"
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    return "device" not in call.keywords and any(has_kernel(call.func.name(), key) for key in keys)


def direct_kernel(call: Call) -> Kernel:
    form = out_form_of(call.func)
    assert form is not None
    function, keywords, bind = *form, call.bind

    def kernel(views: list[torch.Tensor], numbers: Sequence[Any]) -> None:
        args, kwargs = bind(views, numbers)
        kwargs.update(zip(keywords, views[-len(keywords) :], strict=True))
        function(*args, **kwargs)

    return kernel


def add_product(views: list[torch.Tensor], _: Sequence[Any]) -> None:
    left, right, total = views
    (total.addmm_ if total.dim() == 2 else total.baddbmm_)(left, right)


def copying_kernel(call: Call, combines: list[Combine | None]) -> Kernel:
    function, bind, first = call.func._op, call.bind, len(call.inputs)
    # The gradient of an upsampling is told its own shape.
    names = call.traits.names
    sizes_at = (
        names.index("input_size")
        if "input_size" in names and "upsample" in call.traits.name
        else None
    )

    def store(form: Any, result: Any, views: list[torch.Tensor]) -> None:
        if isinstance(form, list | tuple):
            for each, part in zip(form, result, strict=True):
                store(each, part, views)
        elif form is not None and result is not None and views[first + form].numel():
            target = views[first + form]
            if result.shape != target.shape:
                raise Error(
                    f"{call}: its kernel made the shape {list(result.shape)}, where PyTorch "
                    f"foretold {list(target.shape)}"
                )
            (combines[form] or torch.Tensor.copy_)(target, result)

    def kernel(views: list[torch.Tensor], numbers: Sequence[Any]) -> None:
        args, kwargs = bind(views, numbers)
        if sizes_at is not None:
            args[sizes_at] = views[first].shape
        store(call.form, function(*args, **kwargs), views)

    return kernel


def transfer(layout: Layout, is_inward: bool) -> Recipe:
    """Copies between a tensor and the plain one that each call gives."""
    recipe = Recipe([layout], [is_inward], is_cheap=is_inward)
    for piece, begin, shape in layout.boxes():
        box = tuple(slice(at, at + size) for at, size in zip(begin, shape, strict=True))

        def kernel(views: list[torch.Tensor], plain: Sequence[Any], box: Any = box) -> None:
            with torch.inference_mode():  # In it, any kind of tensor may be written.
                views[0].copy_(plain[0][box]) if is_inward else plain[0][box].copy_(views[0])

        view = (0, piece), within(layout.part(begin, shape), piece), WRITE if is_inward else READ
        recipe.add("take in" if is_inward else "fetch", kernel, [view], suits_devices=False)
    return recipe


def bytes_out(layout: Layout) -> Recipe:
    """Hands all of a storage to the function that each call gives, as `write(bytes, offset)`."""
    recipe = Recipe([layout], [False], is_cheap=False)
    for piece, size in enumerate(piece_sizes(layout.total, layout.piece)):

        def kernel(views: list[torch.Tensor], write: Sequence[Any], piece: int = piece) -> None:
            write[0](memoryview(views[0].numpy()), piece * layout.piece)

        view = Layout((size,), (1,), 0, torch.uint8, size, size)
        recipe.add("export", kernel, [((0, piece), view, READ)], suits_devices=False)
    return recipe
