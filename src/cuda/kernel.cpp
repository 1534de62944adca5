#include "cuda/kernel.hpp"

#include <map>

#include "cuda/libraries/cublas.hpp"
#include "cuda/runtime.hpp"
#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm::cuda {
namespace {

Entry portable() {
  return {"portable", launch_portable, true};
}

class OwnKernel final : public Kernel {
 public:
  OwnKernel(KernelSet kernels, const GpuInfo& gpu) : kernels_(std::move(kernels)), gpu_(gpu) {
    if (kernels_.confirmed || gives_fma_chain(on_host_matrices(kernels_.fp64, gpu))) return;
    fp64_note_ = formatted(
        "the FP64 tensor cores of the {} did not give the FMA chain's bits, so fp64 runs on the "
        "slower portable kernel. If other GPUs of this model do, this one is faulty",
        gpu.name);
    kernels_.fp64 = portable();
  }

  Traits traits(Precision precision) override {
    const Entry& kernel = entry(precision);
    Traits traits{.kernel = kernel.name,
                  .note = fp64_note_,
                  .tuned = kernels_.tuned,
                  .widened = kernel.widened};
    if (!is_narrow(precision) || kernel.scalar) return traits;
    if (!trials_.contains(precision)) {
      trials_[precision] = try_tensor_cores(gpu_.compute_capability, precision,
                                            on_host_matrices(kernel, gpu_), kernel.widened);
    }
    traits.tensor_core = trials_[precision].arithmetic;
    traits.failed_trial = trials_[precision].failure;
    traits.exact = traits.tensor_core.has_value();
    if (!traits.exact) {
      traits.note = formatted(
          "the tensor cores of the {} follow no model that rowgemm knows, so {} is "
          "held to error bounds and not to its bits",
          gpu_.name, name_of(precision));
    }
    return traits;
  }

  KernelGrid enqueue(const Launch& launch) override {
    Launch relayed = launch;
    int* zeros = signals_.on(launch.stream);
    relayed.arrivals = reinterpret_cast<unsigned*>(zeros);
    relayed.batons = zeros + 1;
    const KernelGrid grid = entry(launch.c.precision).launch(relayed);
    check(cudaGetLastError(), "starting a kernel");
    return grid;
  }

 private:
  const Entry& entry(Precision precision) const {
    if (precision == Precision::fp8) return kernels_.fp8;
    if (is_narrow(precision)) return precision == Precision::tf32 ? kernels_.tf32 : kernels_.half;
    return precision == Precision::fp32 ? kernels_.fp32 : kernels_.fp64;
  }

  KernelSet kernels_;
  GpuInfo gpu_;
  std::string fp64_note_;
  std::map<Precision, TensorTrial> trials_;
  Signals signals_{1 + gpu_.multiprocessors * batons_per_multiprocessor};
};

/// The model knows the warp-wide fp8 instruction only on Ada. For Hopper and the B200, the
/// assembler stands in for it with fp16, in an order of its own.
Entry warp_wide_fp8(const GpuInfo& gpu) {
  if (!mma_sm80_is_built(Precision::fp8)) return portable();
  if (gpu.compute_capability == "8.9") return {"sm80-tensor", launch_mma_sm80, false};
  return {"sm80-widened", launch_widened_fp8_sm80, false, true};
}

KernelSet kernels_for(KernelChoice choice, const GpuInfo& gpu) {
  if (choice == KernelChoice::textbook) {
    const Entry all{"textbook", launch_textbook, true};
    return {all, all, all, all, all};
  }
  if (runs_sm90(choice, gpu)) {
    const auto is = [&](const char* model) { return gpu.name.find(model) != std::string::npos; };
    return {{"sm90-tensor", launch_fp64_sm90, false},
            {"sm90-fma", launch_fp32_sm90, true},
            {"sm90-wgmma", launch_tf32_sm90, false},
            {"sm90-wgmma", launch_half_sm90, false},
            {"sm90-wgmma", launch_fp8_sm90, false},
            is(" H100") || is(" H200"),
            true};
  }
  if (choice == KernelChoice::portable || !mma_sm80_is_built(Precision::fp16)) {
    if (choice == KernelChoice::sm80) {
      throw Error(Verdict::invalid,
                  formatted("the sm80 kernels need a GPU of, and a build for, compute capability "
                            "8.0 or more; the {} has {}",
                            gpu.name, gpu.compute_capability));
    }
    return {portable(), portable(), portable(), portable(), portable()};
  }
  const Entry tensor{"sm80-tensor", launch_mma_sm80, false};
  // Cards with weak FP64 run its tensor instruction no faster than plain FMAs.
  const bool wide = choice == KernelChoice::sm80 || gpu.peak_fp64_gflops > gpu.peak_fp32_gflops / 8;
  return {wide ? tensor : portable(), portable(), tensor, tensor, warp_wide_fp8(gpu), !wide};
}

}  // namespace

void prepare(View operand, cudaStream_t stream) {
  if (!is_narrow(operand.precision) || operand.empty()) return;
  launch_narrowing(operand, stream);
  check(cudaGetLastError(), "starting a kernel");
}

AddProduct on_host_matrices(const Entry& kernel, const GpuInfo& gpu) {
  return [&](ConstView a, ConstView b, View c) {
    const Stream stream;
    const auto uploaded = [&](ConstView host) {
      DeviceMatrix matrix(host.rows, host.columns, host.precision);
      enqueue_copy(host, matrix.view(), stream);
      return matrix;
    };
    const DeviceMatrix left = uploaded(a);
    const DeviceMatrix right = uploaded(b);
    const DeviceMatrix product = uploaded(c);
    prepare(left.view(), stream);
    prepare(right.view(), stream);
    kernel.launch({left.view(), right.view(), product.view(), true, stream,
                   static_cast<int>(gpu.multiprocessors)});
    check(cudaGetLastError(), "starting a kernel");
    enqueue_copy(product.view(), c, stream);
    check(cudaStreamSynchronize(stream), "trying the tensor cores");
  };
}

bool runs_sm90(KernelChoice choice, const GpuInfo& gpu) {
  return choice == KernelChoice::tuned && gpu.compute_capability == "9.0";
}

std::unique_ptr<Kernel> make_kernel(KernelSet kernels, const GpuInfo& gpu) {
  return std::make_unique<OwnKernel>(std::move(kernels), gpu);
}

std::unique_ptr<Kernel> make_kernel(KernelChoice choice, const GpuInfo& gpu) {
  if (choice == KernelChoice::cublas) return std::make_unique<Cublas>(gpu.compute_capability);
  return make_kernel(kernels_for(choice, gpu), gpu);
}

}  // namespace rowgemm::cuda
