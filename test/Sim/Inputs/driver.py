"""Launches PTX through the CUDA driver's interface: libcuda's, or the simulator's."""

import ctypes
from ctypes import byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

import numpy as np

MAX_DYNAMIC_SHARED_SIZE_BYTES = 8
CLUSTER_DIMENSION = 4


class Attribute(ctypes.Structure):
    _fields_ = [("id", c_uint64), ("value", c_uint * 16)]


class Config(ctypes.Structure):
    _fields_ = [
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared", c_uint),
        ("stream", c_void_p),
        ("attributes", ctypes.POINTER(Attribute)),
        ("count", c_uint),
    ]


class Driver:
    def __init__(self, library):
        self.library = ctypes.CDLL(library)
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name, *arguments):
        if error := getattr(self.library, name)(*arguments):
            raise RuntimeError(f"{name} gave error {error}")

    def upload(self, array):
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(array.nbytes))
        self.call("cuMemcpyHtoD_v2", address, array.tobytes(), c_size_t(array.nbytes))
        return address

    def download(self, address, like):
        array = np.empty(like.shape, like.dtype)
        self.call("cuMemcpyDtoH_v2", c_void_p(array.ctypes.data), address, c_size_t(array.nbytes))
        return array

    def tensor_map(self, address, array, box, swizzle, type=None, steps=None, fill=0):
        """A map of a row-major array, by default of unsigned integers."""
        storage = ctypes.create_string_buffer(128 + 64)
        result = (ctypes.c_char * 128).from_buffer(storage, -ctypes.addressof(storage) % 64)
        rank = array.ndim
        self.call(
            "cuTensorMapEncodeTiled",
            result,
            array.itemsize // 2 if type is None else type,
            rank,
            address,
            (c_uint64 * rank)(*array.shape[::-1]),
            (c_uint64 * rank)(*array.strides[-2::-1]),
            (c_uint * rank)(*box[::-1]),
            (c_uint * rank)(*(steps or [1] * rank)[::-1]),
            *(0, swizzle, 0, fill),
        )
        return result

    def load(self, ptx):
        module = c_void_p()
        self.call("cuModuleLoadData", byref(module), ptx.encode())
        return module

    def kernel(self, module, name):
        kernel = c_void_p()
        self.call("cuModuleGetFunction", byref(kernel), module, name.encode())
        return kernel

    def launch(self, kernel, grid, threads, arguments, shared=0, cluster=1):
        self.call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)
        attribute = ctypes.pointer(Attribute(CLUSTER_DIMENSION, (cluster, 1, 1)))
        config = Config(grid, (threads, 1, 1), shared, None, attribute, cluster > 1)
        values = [c_int(a) if isinstance(a, int) else a for a in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernelEx", byref(config), kernel, pointers, None)
        self.call("cuCtxSynchronize")
