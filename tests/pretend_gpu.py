"""Two GPUs that are not there. Tensors stay on the CPU, carry a device's name, and obey CUDA's rules on mixing."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
WAITING = {"item", "tolist", "cpu", "nonzero", "bincount", "unique", "__bool__", "__int__", "__float__", "__index__"}
HOST_ONLY = {"numpy", "__array__"}
ANY_DEVICES = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "new_tensor", "expand_as", "view_as", "grad"}
INDEXING = {"__getitem__", "__setitem__", "index_put_", "index_put"}


def device_of(tensor):
    "A tag on the storage, so that views share it."
    return getattr(tensor.untyped_storage(), "pretended", CPU)


def tag(value, device):
    if isinstance(value, Tensor) and not value.is_meta:
        value.untyped_storage().pretended = device
    return value


def numbered(device):
    device = torch.device(device)
    return torch.device("cuda", torch.cuda.current_device()) if device == torch.device("cuda") else device


def tensors_in(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def moved(tensor, args, kwargs):
    "What `Tensor.to` does."
    like = next(iter(tensors_in(args)), None)
    named = [each for each in (*args, kwargs.get("device")) if isinstance(each, str | torch.device)]
    device = numbered(named[0]) if named else device_of(tensor if like is None else like)
    dtypes = [each for each in (*args, kwargs.get("dtype")) if isinstance(each, torch.dtype)]
    dtype = dtypes[0] if dtypes else (tensor if like is None else like).dtype
    if device.type == "meta":
        return tensor.to(device, dtype)
    return tag(tensor.to(dtype, copy=kwargs.get("copy", False) or device != device_of(tensor)), device)


def common_device(name, args, kwargs):
    "Where an operation runs. A CPU tensor may join a GPU's as a scalar, or as an index."
    tensors = tensors_in(args, kwargs)
    if name in ANY_DEVICES:
        return device_of(tensors[0])
    if name in INDEXING:
        own = device_of(args[0])
        indices = {device_of(index) for index in tensors_in(args[1]) if index.ndim} - {CPU, own}
        # A slice takes a copy from any device, and a tensor index does not.
        values = {device_of(value) for value in tensors_in(args[2:]) if value.ndim and tensors_in(args[1])} - {own}
        if indices or values:
            raise RuntimeError(f"{name} mixes {own} with {indices | values}")
        return own
    devices = {device_of(each) for each in tensors if each.ndim or device_of(each) != CPU}
    if name.endswith("_") and not name.endswith("__"):  # what is written to cannot be a scalar from elsewhere
        devices |= set(map(device_of, tensors[:1]))
    if len(devices) > 1:
        raise RuntimeError(f"{name} mixes {sorted(map(str, devices))}")
    return next(iter(devices), CPU)


class PretendGpu(TorchFunctionMode):
    "`waits` counts the calls for which the host would have waited."

    waits = 0

    def _attribute(self, func, tensor):
        device = device_of(tensor)
        facts = {"device": device, "is_cuda": device != CPU, "is_cpu": device == CPU}
        name = getattr(func.__self__, "__name__", "")
        if name in facts and not tensor.is_meta:
            return facts[name]
        return tag(func(tensor), device)

    def __torch_function__(self, func, types, args=(), kwargs=None):
        name = getattr(func, "__name__", "")
        kwargs = dict(kwargs or {})
        if name == "__get__":
            return self._attribute(func, args[0])
        on_gpu = any(device_of(each) != CPU for each in tensors_in(args[:1]))
        masked = name == "__getitem__" and any(each.dtype == torch.bool for each in tensors_in(args[1]))
        self.waits += on_gpu and (name in WAITING or masked)
        if on_gpu and name in HOST_ONLY:
            raise TypeError("can't convert cuda device type tensor to numpy")
        if name in ("to", "cpu", "cuda"):
            return moved(args[0], args[1:] if name == "to" else [name], kwargs)
        if name == "_parse_to":
            return func(*args, **kwargs)
        device = common_device(name, args, kwargs)
        if kwargs.get("device") is not None and torch.device(kwargs["device"]).type != "meta":
            device = numbered(kwargs["device"])
            kwargs["device"] = CPU
            if name in ("as_tensor", "asarray"):  # the result would share the memory that it came from
                return tag(func(*args, **kwargs).clone(), device)
        if device != CPU and kwargs.get("generator") is not None:
            raise RuntimeError(f"{name} has a CPU generator on {device}")
        result = func(*args, **kwargs)
        given = [each.untyped_storage() for each in tensors_in(args, kwargs)]
        for each in tensors_in(result):
            if not any(each.untyped_storage() is storage for storage in given):
                tag(each, device)
        return result


@contextmanager
def pretend_gpus():
    "Inside, `torch.cuda` reports two devices."
    current = [0]
    answers = {
        "device_count": lambda: 2,
        "current_device": lambda: current[0],
        "set_device": lambda device: current.__setitem__(0, torch.device(device).index),
        "is_bf16_supported": lambda **_: False,
        "mem_get_info": lambda *_: (2**36, 2**36),
    }
    with ExitStack() as stack:
        for name, answer in answers.items():
            stack.enter_context(patch.object(torch.cuda, name, answer))
        yield stack.enter_context(PretendGpu())
