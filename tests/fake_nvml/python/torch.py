"""Stands in for PyTorch's CUDA allocator, on the fake NVML library's machine.

It adds its process to the device that $CUDA_VISIBLE_DEVICES names. That device's optional keys:

    context    the MiB that the process holds besides its tensors, once it has computed
    host_pid   the id under which the driver lists the process, as in a container
    unlimited  the allocator ignores its limit
    broken     an allocation fails, and not for want of memory
"""
import atexit
import json
import os
import types

__version__ = "0.0-fake"
uint8 = object()

_PATH = os.environ["FAKE_NVML"]
with open(_PATH) as _file:
    _machine = json.load(_file)
(_device,) = (device for card in _machine["cards"] for device in card.get("slices", [card])
              if device["uuid"] == os.environ["CUDA_VISIBLE_DEVICES"])
_others = _device.get("compute", [])
# CUDA's total is less than NVML's. On an A100-40GB the difference is 519 MiB.
_total = _limit = (_device["memory"] - 519) * 2**20
_held = 0
# As on an H100 with driver 580: a bare context takes 518 MiB, and 676 after a matrix product.
_context = 518


def _publish(processes):
    _device["compute"] = _others + processes
    with open(_PATH + ".torch", "w") as file:
        json.dump(_machine, file)
    os.replace(_PATH + ".torch", _PATH)


def _set_fraction(fraction, device):
    global _limit
    if not isinstance(fraction, float) or not 0 <= fraction <= 1 or device != 0:
        raise ValueError(f"Invalid fraction value: {fraction}")
    _limit = _total if _device.get("unlimited") else fraction * _total


def ones(*shape, device):
    assert device == "cuda:0"
    return shape


def mm(left, right):
    global _context
    assert left[1] == right[0]
    _context = _device.get("context", 676)


def empty(size, *, dtype, device):
    global _held
    assert dtype is uint8 and device == "cuda:0"
    if _device.get("broken"):
        raise RuntimeError("CUDA error: unknown error")
    if _held + size > _limit:
        raise RuntimeError("CUDA out of memory.")
    _held += size
    _publish([[_device.get("host_pid", os.getpid()), _held // 2**20 + _context]])


atexit.register(_publish, [])
cuda = types.SimpleNamespace(
    is_available=lambda: True,
    device_count=lambda: 1,
    get_device_properties=lambda device: types.SimpleNamespace(total_memory=_total),
    set_per_process_memory_fraction=_set_fraction)
