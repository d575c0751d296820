"""The CUDA driver. Kernels run on the shim."""

import ctypes
import threading
from contextlib import suppress
from itertools import count
from types import SimpleNamespace

import numpy as np
from cuda.bindings import driver

from qgrun.backends import _has_driver
from tests.kernels.search import shim
from tests.runtime.backends.gpu.doubles.machine import STREAM, like

OK = driver.CUresult.CUDA_SUCCESS


def driver_double(machine):
    attribute = driver.CUdevice_attribute
    modules, functions = [None], [None]  # by handle, which is never 0
    handles = count(1)

    @like(driver)
    class Driver:
        def cuInit(self, Flags):
            return (OK,)

        def cuDeviceGetCount(self):
            return OK, machine.gpus

        def cuDeviceGet(self, ordinal):
            return OK, driver.CUdevice(ordinal)

        def cuDeviceGetAttribute(self, attrib, dev):
            major, minor = machine.capability
            is_major = attrib == attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
            return OK, major if is_major else minor

        def cuDeviceGetName(self, length, dev):
            return OK, f"Double {int(dev)}\0".encode().ljust(length)

        def cuDeviceGetPCIBusId(self, length, dev):
            return OK, f"0000:0{int(dev)}:00.0\0".encode().ljust(length)

        def cuDriverGetVersion(self):
            return OK, 13_000

        def cuDevicePrimaryCtxRetain(self, dev):
            machine.counts["open"] += 1
            return OK, driver.CUcontext(1)

        def cuDevicePrimaryCtxRelease(self, dev):
            machine.counts["open"] -= 1
            return (OK,)

        def cuCtxPushCurrent(self, ctx):
            machine.contexts[threading.get_ident()] += 1
            return (OK,)

        def cuCtxPopCurrent(self):
            machine.contexts[threading.get_ident()] -= 1
            return OK, driver.CUcontext(1)

        def cuStreamCreate(self, Flags):
            return OK, driver.CUstream(STREAM)

        def cuStreamDestroy(self, hStream):
            return (OK,)

        def cuStreamSynchronize(self, hStream):
            machine.queue(hStream, "wait", lambda: None)
            return (OK,)

        def cuModuleLoadData(self, image):
            assert image.startswith(b"\x7fELF")
            modules.append(SimpleNamespace(image=image))
            return OK, driver.CUmodule(len(modules) - 1)

        def cuModuleUnload(self, hmod):
            return (OK,)

        def cuModuleGetFunction(self, hmod, name):
            assert b".text." + name in modules[int(hmod)].image
            functions.append((modules[int(hmod)], name.decode()))
            return OK, driver.CUfunction(len(functions) - 1)

        def cuMemGetInfo(self):
            return OK, machine.memory - machine.used, machine.memory

        def cuMemAlloc(self, bytesize):
            assert machine.recording is None, "allocation during capture"
            if machine.used + machine.taken_late + bytesize > machine.memory:
                return driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY, None
            block = np.empty(bytesize, np.uint8)
            block[: 1 << 16] = 0x7F  # junk, as on a device
            machine.blocks[block.ctypes.data] = block
            machine.counts["allocate"] += 1
            return OK, driver.CUdeviceptr(block.ctypes.data)

        def cuMemFree(self, dptr):
            del machine.blocks[int(dptr)]
            return (OK,)

        def cuMemsetD8Async(self, dstDevice, uc, N, hStream):
            machine.queue(hStream, "clear", lambda: machine.view(dstDevice, N, np.uint8).fill(uc))
            return (OK,)

        def cuMemcpyHtoDAsync(self, dstDevice, srcHost, ByteCount, hStream):
            target = machine.view(dstDevice, ByteCount, np.uint8).ctypes.data
            machine.queue(hStream, "upload", lambda: ctypes.memmove(target, srcHost, ByteCount))
            return (OK,)

        def cuMemcpyDtoHAsync(self, dstHost, srcDevice, ByteCount, hStream):
            source = machine.view(srcDevice, ByteCount, np.uint8).ctypes.data
            machine.queue(hStream, "download", lambda: ctypes.memmove(dstHost, source, ByteCount))
            machine.counts["bytes down"] += ByteCount
            return (OK,)

        def cuLaunchKernel(
            self,
            f,
            gridDimX,
            gridDimY,
            gridDimZ,
            blockDimX,
            blockDimY,
            blockDimZ,
            sharedMemBytes,
            hStream,
            kernelParams,
            extra,
        ):
            assert min(gridDimX, gridDimY) >= 1 and gridDimZ == blockDimY == blockDimZ == 1
            (argument,), _ = kernelParams
            frozen = type(argument).from_buffer_copy(argument)
            module, name = functions[int(f)]
            half = machine.is_half[module.image]
            planned = [(name, (gridDimX, gridDimY), blockDimX, frozen)]
            machine.queue(hStream, "kernel", lambda: shim.launch(planned, half))
            return (OK,)

        def cuStreamBeginCapture(self, hStream, mode):
            assert machine.recording is None
            machine.recording = []
            return (OK,)

        def cuStreamEndCapture(self, hStream):
            self.captured, machine.recording = machine.recording, None
            if machine.refuse_capture:
                return driver.CUresult.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, None
            return OK, driver.CUgraph(1)

        def cuGraphInstantiate(self, hGraph, flags):
            machine.counts["capture"] += 1
            handle = next(handles)
            machine.graphs[handle] = self.captured
            return OK, driver.CUgraphExec(handle)

        def cuGraphDestroy(self, hGraph):
            return (OK,)

        def cuGraphExecDestroy(self, hGraphExec):
            del machine.graphs[int(hGraphExec)]
            return (OK,)

        def cuGraphLaunch(self, hGraphExec, hStream):
            works = machine.graphs[int(hGraphExec)]
            machine.queue(hStream, "graph", lambda: [work() for work in works])
            return (OK,)

    double = Driver()
    calls = {n: _type_checked(getattr(double, n)) for n in vars(Driver) if n.startswith("cu")}
    return SimpleNamespace(**vars(driver) | calls)


_accepted = set()


def _type_checked(method):
    """The real binding converts its arguments before it finds that there is no driver."""

    def call(*arguments):
        if method.__name__ not in _accepted and not _has_driver():
            with suppress(RuntimeError):
                getattr(driver, method.__name__)(*arguments)
            _accepted.add(method.__name__)
        return method(*arguments)

    call.__name__ = method.__name__
    return call
