"""A second device with real values, so that the GPU's code paths run on any machine.

Its tensors live on the CPU but say that they are on `meta`. As on CUDA, they cannot meet CPU
tensors in one operation or be read by numpy. It says nothing of CUDA's own kernels or speed.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager, nullcontext
from unittest.mock import patch

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tdt_torch.compute import devices

GPU, CPU = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
TAKE_CPU_INDICES = (aten.index, aten.index_put, aten.index_put_)
WAITS = (aten._local_scalar_dense, aten.item, aten.nonzero)


class OnCard(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    is_cuda = True

    @torch.inference_mode(False)  # else a view cannot share its base's version counter
    def __new__(cls, content):
        tensor = cls._make_wrapper_subclass(
            cls, content.shape, content.stride(), content.storage_offset(), None, content.dtype,
            device=GPU,
        )  # fmt: skip
        tensor.content = content
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        raise RuntimeError("A tensor was left on the card.")

    def tolist(self):
        return self.cpu().tolist()


class Card(TorchDispatchMode):
    def __init__(self, fault):
        super().__init__()
        self.fault, self.blocking_copies = fault, 0
        self.calls = Counter()  # by the operation's name
        self.recording = None

    @contextmanager
    def graph(self, graph, pool, stream):
        self.recording = graph
        try:
            yield
        finally:
            self.recording = None

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs, operation = kwargs or {}, func.overloadpacket
        checked = (args[0], args[2:]) if operation in TAKE_CPU_INDICES else (args, kwargs)
        tensors = [leaf for leaf in tree_leaves(checked) if isinstance(leaf, torch.Tensor)]
        involved = any(isinstance(leaf, OnCard) for leaf in tree_leaves((args, kwargs)))
        target = next(
            (leaf for leaf in tree_leaves((args, kwargs)) if type(leaf) is torch.device), None
        )
        if not involved and target != GPU:
            return func(*args, **kwargs)
        strays = [one for one in tensors if not isinstance(one, OnCard) and one.dim()]
        if strays and involved and operation is not aten.copy_:
            raise RuntimeError(f"{func} was given tensors on two devices.")

        self.calls[operation.__name__] += 1
        self.fault(self)
        on_host = [one for one in tensors if not isinstance(one, OnCard) and one.dim()]
        if on_host and operation in (aten.to, aten._to_copy, aten.copy_):
            names = (argument.name for argument in func._schema.arguments)
            queued = (dict(zip(names, args, strict=False)) | kwargs).get("non_blocking")
            self.blocking_copies += not (queued and hasattr(on_host[0], "was_pinned"))
        plain, options = tree_map_only(OnCard, lambda one: one.content, (args, kwargs))
        plain, options = tree_map_only(torch.device, lambda _: CPU, (plain, options))
        if self.recording is not None:
            crosses = target == CPU or (operation is aten.copy_ and type(args[1]) is not OnCard)
            assert operation not in WAITS and not crosses, f"{func} waits for the card."
            result = self.recording.add(func, plain, options)
        else:
            result = func(*plain, **options)
        if operation is aten.to and target and involved != (target == GPU):
            result = result.clone()  # a move makes a copy
        if target == CPU:
            return result
        if func._schema.is_mutable:
            return kwargs.get("out", args[0])
        return tree_map_only(torch.Tensor, OnCard, result)


class Graph:
    """As a CUDA graph does, this runs no Python again: only operations, on the same memory."""

    def __init__(self):
        self.operations = []

    def add(self, func, args, kwargs):
        if func._schema.is_mutable:  # recorded, and not run
            self.operations.append(lambda: func(*args, **kwargs))
            return None
        result = func(*args, **kwargs)
        if not func.is_view or func.overloadpacket is aten.to:
            self.operations.append(lambda: result.copy_(func(*args, **kwargs)))
        return result

    @torch.inference_mode()
    def replay(self):
        for operation in self.operations:
            operation()

    def pool(self):
        return None


class Literals(TorchFunctionMode):
    """Python values bound for `meta` would be dropped before `Card` saw them."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is torch.Tensor.new_tensor and isinstance(args[0], OnCard):
            return OnCard(args[0].content.new_tensor(*args[1:], **kwargs))
        if func is torch.tensor and kwargs.get("device") == GPU:
            return OnCard(func(*args, **kwargs | {"device": CPU}))
        if func in (torch.Tensor.__getitem__, torch.Tensor.__setitem__) and args[0].is_meta:
            _, key, *value = args
            key = tree_map_only(np.ndarray, torch.from_numpy, key)
            value = [torch.tensor(v) if isinstance(v, int | float) else v for v in value]
            args = args[0], key, *value
        return func(*args, **kwargs)


def pinned(tensor):
    copy = tensor.clone()
    copy.was_pinned = True
    return copy


@contextmanager
def mock_gpu(fault=lambda card: None):
    """Within this, the package finds that device. `fault` may raise an error at any operation."""
    with ExitStack() as stack:
        stack.enter_context(patch.object(devices, "_find_card", lambda index: GPU))
        stack.enter_context(patch.object(torch.Tensor, "pin_memory", pinned))
        stack.callback(devices._works.cache_clear)
        for module in ("plda.memory", "tracking.learning"):
            stack.enter_context(patch(f"tdt_torch.{module}.free_on_card", lambda _: 10**12))
        card = Card(fault)
        streams = {"Stream": lambda _: "a stream", "device": nullcontext}
        stack.enter_context(
            patch.multiple(torch.cuda, CUDAGraph=Graph, graph=card.graph, **streams)
        )
        stack.enter_context(Literals())
        yield stack.enter_context(card)
