"""The tensor whose values the engine keeps, and the ways of its values in and out."""

from __future__ import annotations

import copy
import operator
import os
from collections.abc import Callable
from typing import Any

import torch

from .. import _core
from .._errors import InputError
from .._results import NamelessFile
from ._calls import Operation
from ._costs import full_bytes
from ._layouts import CONJUGATED, NEGATED, Layout, new_layout, with_bits
from ._recipes import Recipe, bytes_out, transfer
from ._recorder import Recorder, lock
from ._storages import Owner

Handler = Callable[[Operation, tuple[Any, ...], dict[str, Any]], Any]
CPU = torch.device("cpu")


class Handlers(dict[Operation, Handler]):
    """What to do for each operation. `choose` is asked once for each."""

    choose: Callable[[Operation], Handler]

    def __missing__(self, func: Operation) -> Handler:
        return self.setdefault(func, self.choose(func))


handlers = Handlers()


class Offloaded(torch.Tensor):  # type: ignore[misc]
    """A tensor whose values outcore keeps in memory or on the disk. Operations on it are recorded,
    and run when a value is needed."""

    _owner: Owner
    _layout: Layout
    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(
        cls,
        func: Operation,
        types: Any,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        with lock:
            return handlers[func](func, args, kwargs or {})

    @property
    def data(self) -> Any:
        return torch.Tensor.data.__get__(self)

    @data.setter
    def data(self, value: torch.Tensor) -> None:
        if type(value) is not Offloaded:
            value = adopt(self._owner.recorder, value)
        value._owner.storage.is_weight |= self._owner.storage.is_weight
        torch.Tensor.data.__set__(self, value)
        self._owner, self._layout = value._owner, value._layout

    def tolist(self) -> Any:
        return fetch(self).tolist()

    def _as_number(self, kind: Callable[[Any], Any]) -> Any:
        """`torch.tensor([loss, ...])` asks for numbers with the recording switched off."""
        return kind(fetch_to_heap(self) if self.numel() == 1 else torch.empty(min(self.numel(), 2)))

    def __float__(self) -> float:
        return float(self._as_number(float))

    def __int__(self) -> int:
        return int(self._as_number(int))

    def __index__(self) -> int:
        return int(self._as_number(operator.index))

    def __bool__(self) -> bool:
        return bool(self._as_number(bool))

    def numpy(self, *, force: bool = False) -> Any:
        """A copy. It is read-only, since a change would not reach the tensor."""
        array = fetch(self).requires_grad_(self.requires_grad).numpy(force=force)
        array.flags.writeable = False
        return array

    def __dlpack__(self, **options: Any) -> Any:
        return fetch(self).requires_grad_(self.requires_grad).__dlpack__(**options)

    def __format__(self, specification: str) -> str:
        return format(self.item() if self.dim() == 0 else repr(self), specification)

    def data_ptr(self) -> int:
        """That of a read-only copy, which lasts until the tensor is changed or freed."""
        return int(exported(self).data_ptr())

    def untyped_storage(self) -> Any:
        """Likewise."""
        return exported(self).untyped_storage()

    def __reduce_ex__(self, protocol: Any) -> Any:
        """It is stored as a plain tensor."""
        plain = exported(self)
        if isinstance(self, torch.nn.Parameter):
            plain = torch.nn.Parameter(plain, self.requires_grad)
        return plain.requires_grad_(self.requires_grad).__reduce_ex__(protocol)

    def __copy__(self) -> Offloaded:
        twin: Offloaded = self.detach().requires_grad_(self.requires_grad)
        twin.__dict__.update(self.__dict__)
        return twin

    def __deepcopy__(self, memo: dict[Any, Any]) -> Offloaded:
        if not self.is_leaf:
            raise RuntimeError("only leaves of autograd's graph can be deep-copied")
        owner, layout = self._owner, self._layout
        if id(owner) not in memo:  # Views of one storage stay so.
            whole = layout._replace(
                shape=(layout.total,), stride=(1,), offset=0, dtype=torch.uint8, bits=0
            )
            clone = allocate(owner.recorder, whole).copy_(wrap(owner, whole))._owner
            clone.storage.is_weight = owner.storage.is_weight
            clone.storage.is_buffer = owner.storage.is_buffer
            memo[id(owner)] = clone
        twin: Offloaded = wrap(memo[id(owner)], layout).requires_grad_(self.requires_grad)
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        if not isinstance(self, torch.nn.Parameter):
            twin.grad = copy.deepcopy(self.grad, memo)
        return twin


make_wrapper = torch.Tensor._make_wrapper_subclass


def wrap(owner: Owner, layout: Layout) -> Offloaded:
    shape, stride, offset, dtype, total, _, bits = layout
    tensor: Offloaded = make_wrapper(
        Offloaded, shape, stride, offset, dtype=dtype, device=CPU, storage_size=total
    )
    tensor._owner, tensor._layout = owner, layout
    if bits:
        torch._C._set_conj(tensor, bool(bits & CONJUGATED))
        torch._C._set_neg(tensor, bool(bits & NEGATED))
    return tensor


def allocate(recorder: Recorder, layout: Layout) -> Offloaded:
    return wrap(Owner(recorder, layout.total, layout.piece), layout)


def layout_like(recorder: Recorder, tensor: torch.Tensor) -> Layout:
    """That of a new storage with the tensor's distinct elements, in the same order."""
    dense = Layout(tuple(tensor.shape), tensor.stride(), 0, tensor.dtype, 0, 1).packed()
    return new_layout(dense.shape, dense.stride, dense.dtype, recorder.shares.piece)


def known_recipe(recorder: Recorder, make: Callable[..., Recipe], *arguments: Any) -> Recipe:
    key = make, *arguments
    recipe: Recipe = recorder.known.get(key) or recorder.remember(key, make(*arguments))
    return recipe


def can_be_offloaded(tensor: torch.Tensor) -> bool:
    is_dense = tensor.layout is torch.strided and not (tensor.is_quantized or tensor.is_nested)
    return bool(is_dense and tensor.device == CPU)


def adopt(recorder: Recorder, tensor: torch.Tensor) -> Offloaded:
    """An offloaded copy. It has the values of this moment, whatever becomes of the original."""
    if type(tensor) is Offloaded:
        tensor = fetch(tensor)
    if not can_be_offloaded(tensor):
        raise InputError(
            f"only dense tensors of the CPU can be offloaded, and this is one of {tensor.dtype} "
            f"with the layout {tensor.layout} on {tensor.device}"
        )
    with lock:
        layout = layout_like(recorder, tensor)
        result = allocate(recorder, layout)
        if not layout.total:
            return result
        distinct = tuple(n if s else 1 for n, s in zip(layout.shape, layout.stride, strict=True))
        source = tensor.detach()[tuple(map(slice, distinct))]
        recipe = known_recipe(recorder, transfer, layout._replace(shape=distinct), True)
        storages = [result._owner.storage]
        if layout.total <= recorder.shares.snapshots // 2:
            recorder.record_import((recipe, storages, [source.clone()]), layout.total)
        else:
            recorder.run([(recipe, storages, [source])])
        return result


def fetch_into(target: torch.Tensor, tensor: Offloaded) -> None:
    """They have the same shape."""
    with lock:
        recorder, storages = tensor._owner.recorder, [tensor._owner.storage]
        recorder.before_use(storages)
        recorder.record(
            (known_recipe(recorder, transfer, tensor._layout, False), storages, [target])
        )
        recorder.flush()


def fetch_to_heap(tensor: Offloaded) -> torch.Tensor:
    layout = tensor._layout
    if layout.is_dense:
        plain = torch.empty_strided(layout.shape, layout.stride, dtype=layout.dtype, device=CPU)
    else:
        plain = torch.empty(layout.shape, dtype=layout.dtype, device=CPU)
    fetch_into(plain, tensor)
    return plain


def fetch(tensor: torch.Tensor) -> torch.Tensor:
    """Returns a plain copy of an offloaded tensor, outside autograd. A large one is the mapping of
    a nameless file on scratch. Any other tensor is returned as it is."""
    if type(tensor) is not Offloaded:
        return tensor
    if full_bytes(tensor._layout) <= tensor._owner.recorder.shares.temporaries // 4:
        return fetch_to_heap(tensor)
    whole = tensor.detach()
    whole = whole if whole._layout.is_whole and not whole._layout.bits else whole.clone()
    return view_of(copy_on_scratch(whole, is_writable=True), whole._layout)


def copy_on_scratch(tensor: Offloaded, is_writable: bool) -> torch.Tensor:
    """The bytes of its storage, in pages that do not stay in the process."""
    recorder, storage = tensor._owner.recorder, tensor._owner.storage
    file = NamelessFile(recorder.session)
    os.posix_fallocate(file.descriptor, 0, storage.total)

    def write(data: memoryview, offset: int) -> None:
        with open(file.descriptor, "r+b", closefd=False) as stream:
            stream.seek(offset)
            stream.write(data)

    with lock:
        recorder.before_use([storage])
        recorder.export((known_recipe(recorder, bytes_out, tensor._layout), [storage], [write]))
    mapping = _core.SweptMapping(file.descriptor, storage.total, is_writable)
    return torch.frombuffer(mapping, dtype=torch.uint8)


def view_of(data: torch.Tensor, layout: Layout) -> torch.Tensor:
    plain = torch.empty(0, dtype=layout.dtype, device=CPU)
    plain.set_(data.untyped_storage(), layout.offset, layout.shape, layout.stride)
    return with_bits(plain, layout.bits)


def exported(tensor: Offloaded) -> torch.Tensor:
    """The same view of a read-only copy of its storage, which other views share."""
    storage = tensor._owner.storage
    with lock:
        tensor._owner.recorder.before_use([storage])
        if storage.export is None:
            empty = torch.empty(0, dtype=torch.uint8, device=CPU)
            storage.export = copy_on_scratch(tensor, False) if storage.total else empty
        _core.expect_readers()
        return view_of(storage.export, tensor._layout)
