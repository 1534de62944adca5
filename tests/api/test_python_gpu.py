"""Arrays on a GPU, made through the driver so that no further package is needed."""

from ctypes import CDLL, byref, c_size_t, c_void_p

import numpy as np
import pytest
import rowgemm


class OnGpu:
    def __init__(self, array):
        self.driver, self.host, self.address = CDLL("libcuda.so.1"), array, c_void_p()
        primary, self.bytes = c_void_p(), c_size_t(array.nbytes)
        assert self.driver.cuInit(0) == self.driver.cuDevicePrimaryCtxRetain(byref(primary), 0) == 0
        assert self.driver.cuCtxSetCurrent(primary) == 0
        assert self.driver.cuMemAlloc_v2(byref(self.address), self.bytes) == 0
        assert self.driver.cuMemcpyHtoD_v2(self.address, c_void_p(array.ctypes.data),
                                           self.bytes) == 0
        self.__cuda_array_interface__ = array.__array_interface__ | {
            "data": (self.address.value, False), "stream": 1}

    def fetched(self):
        copy = np.empty_like(self.host)
        assert self.driver.cuMemcpyDtoH_v2(c_void_p(copy.ctypes.data), self.address,
                                           self.bytes) == 0
        return copy


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
def test_device_arrays_give_the_hosts_bits(dtype, order):
    rng = np.random.default_rng(1)
    a, b, c = (np.array(rng.normal(size=(*shape, 2)) @ [1, 1j if "c" in dtype else 0], dtype,
                        order=order) for shape in [(300, 130), (300, 70), (130, 70)])
    on_gpu = [OnGpu(each) for each in (a, b, c)]
    with rowgemm.Context() as context, rowgemm.Context(backend="openmp") as on_cpu:
        context.gemm(*on_gpu, alpha=0.3, beta=-2, op_a="C")
        on_cpu.gemm(a, b, c, alpha=0.3, beta=-2, op_a="C")
        assert context.backend == "cuda"
    assert np.array_equal(on_gpu[2].fetched(), c)


def test_it_waits_for_the_stream_that_fills_its_operands():
    cupy = pytest.importorskip("cupy")
    rng = np.random.default_rng(2)
    a, b = rng.normal(size=(2, 512, 512))
    with rowgemm.Context(verify="off") as context, cupy.cuda.Stream(non_blocking=True):
        on_gpu = [cupy.asarray(each) for each in (0 * a, b, 0 * a)]
        late, ballast = cupy.asarray(a), cupy.empty((2, 2**27))
        context.gemm(*on_gpu)
        for _ in range(100):
            ballast[0] = ballast[1]
        on_gpu[0][:] = late
        context.gemm(*on_gpu)
        assert np.array_equal(on_gpu[2].get(), context.matmul(a, b))
