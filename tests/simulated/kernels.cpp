// The kernels of src/cuda/kernels, run on the CPU. Every multiply gives an H100's bits, and
// takes all the liberties that launch.hpp allows a real kernel.

#include <cstring>

#include "cpu/blocked_multiply.hpp"
#include "cpu/instruction_sets.hpp"
#include "cuda/kernels/emulation/launch.hpp"
#include "cuda/kernels/launch.hpp"
#include "cuda/kernels/stored.cuh"
#include "emulation/tensor_cores.hpp"
#include "model/bits/narrowing.hpp"
#include "model/device_layout.hpp"
#include "model/error.hpp"
#include "model/rearrange.hpp"
#include "simulated/misuse.hpp"
#include "simulated/runtime.hpp"

namespace rowgemm::simulated {
namespace {

/// With the wrong-bits fault, this multiprocessor flips the last bit of all that it computes.
constexpr int faulty_multiprocessor = 0;

/// A kernel that is being put together. It records the memory that it is given.
class Kernel {
 public:
  explicit Kernel(const char* name) : name_(name) {}

  /// The matrix where the CPU can reach it. The kernel also uses the padding of its rows.
  View matrix(ConstView on_device, Use use) {
    const Index row_bytes = device_bytes(1, on_device.columns, on_device.precision);
    const Index alignment = device_bytes(1, 1, on_device.precision);
    if (reinterpret_cast<std::uintptr_t>(on_device.data) % alignment != 0 ||
        on_device.stride_bytes() % alignment != 0) {
      misuse("{} is given rows that do not start on {}-byte boundaries", name_, alignment);
    }
    return {reach({on_device.data, on_device.rows, row_bytes, on_device.stride_bytes()}, use),
            on_device.rows, on_device.columns, on_device.stride, on_device.precision};
  }

  View unpadded(View on_device, Use use) {
    on_device.data = reach(
        {on_device.data, on_device.rows, on_device.row_bytes(), on_device.stride_bytes()}, use);
    return on_device;
  }

  template <class T>
  T* array(T* on_device, Index count, Use use) {
    return reinterpret_cast<T*>(reach(contiguous(on_device, count * Index{sizeof(T)}), use));
  }

  void launch(cudaStream_t stream, double seconds, std::function<void()> run) {
    static_cast<void>(enqueue(stream, {name_, std::move(accesses_), seconds, std::move(run)}));
  }

 private:
  std::byte* reach(Region region, Use use) {
    const Access access = access_to(name_, region, use);
    if (!access.on_device()) misuse("{} is given host memory", name_);
    for (const Access& other : accesses_) {
      if ((use == Use::write || other.use == Use::write) && other.region.overlaps(region)) {
        misuse("{} overwrites its own input", name_);
      }
    }
    return accesses_.emplace_back(access).bytes;
  }

  const char* name_;
  std::vector<Access> accesses_;
};

double seconds_to_read(ConstView matrix) {
  return static_cast<double>(matrix.rows * matrix.row_bytes()) / model::memory_bytes_per_second;
}

/// Rounds, and packs bf16, fp16 and fp8 entries into the front of each row.
void pack(View operand) {
  narrow(operand, operand);
  cuda::with_stored(operand.precision, [&]<class T, class Stored>(T, Stored) {
    for (Index i = 0; i < operand.rows; ++i) {
      for (Index j = 0; j < operand.columns; ++j) {
        const Stored entry(operand.row<T>(i)[j]);
        std::memcpy(operand.data + i * operand.stride_bytes() + j * sizeof(entry), &entry,
                    sizeof(entry));
      }
    }
  });
}

HostMatrix unpacked(ConstView operand) {
  HostMatrix plain(operand.rows, operand.columns, stored_as(operand.precision));
  cuda::with_stored(operand.precision, [&]<class T, class Stored>(T, Stored) {
    for (Index i = 0; i < operand.rows; ++i) {
      const auto* row = reinterpret_cast<const Stored*>(operand.row<T>(i));
      std::transform(row, row + operand.columns, plain.view().row<T>(i),
                     [](Stored entry) { return T(entry); });
    }
  });
  return plain;
}

enum class Units { scalar, tensor, widened };

/// The blocked multiply gives the serial reference's bits, many times faster.
void multiply(ConstView a, ConstView b, View c, bool accumulate, Units units) {
  if (is_narrow(c.precision)) {
    const auto hopper =
        std::ranges::find(emulation::architectures(), "Hopper", &emulation::Architecture::name);
    const TensorArithmetic arithmetic =
        hopper->arithmetic(c.precision, units == Units::widened).value();
    c.precision = stored_as(c.precision);
    if (units == Units::scalar)
      return multiply(unpacked(a).view(), unpacked(b).view(), c, accumulate, units);
    if (!accumulate) fill(c, 0);
    return emulation::add_product(arithmetic, unpacked(a).view(), unpacked(b).view(), c);
  }
  thread_local cpu::BlockedMultiply blocked(cpu::instruction_set("auto"), 1,
                                            cpu::host_cache_budget(true));
  blocked(a, b, c, accumulate, keep_going);
}

HostMatrix from_even_rows(ConstView expanded) {
  HostMatrix made(expanded.rows, expanded.columns, expanded.precision);
  expand(
      {expanded.data, expanded.rows / 2, expanded.columns, 2 * expanded.stride, expanded.precision},
      made.view());
  return made;
}

void spoil_padding(View c) {
  const Index padding = device_bytes(1, c.columns, c.precision) - c.row_bytes();
  for (Index i = 0; i < c.rows; ++i) {
    std::memset(c.data + i * c.stride_bytes() + c.row_bytes(), garbage, padding);
  }
}

void flip_last_bits(View tile) {
  for (Index i = 0; i < tile.rows; ++i) {
    for (Index j = 0; j < tile.columns; ++j) {
      *tile.block({{i, i + 1}, {j, j + 1}}).data ^= std::byte{1};
    }
  }
}

/// `suits` says whether the real kernel of that name takes this precision.
KernelGrid launch_multiply(const cuda::Launch& launch, bool suits = true,
                           Units units = Units::tensor) {
  constexpr const char* name = "a multiply";
  Gpu& gpu = current_gpu(name);
  const Shape shape{launch.c.rows, launch.c.columns, launch.a.columns};
  if (launch.a.rows != shape.m || launch.b.rows != shape.k || launch.b.columns != shape.n) {
    misuse("a multiply is given matrices whose shapes do not fit");
  }
  if (!suits || launch.a.precision != launch.c.precision ||
      launch.b.precision != launch.c.precision) {
    misuse("a multiply is given matrices of the wrong precision");
  }
  if (launch.multiprocessors != model::multiprocessors) {
    misuse("a multiply is told of {} multiprocessors", launch.multiprocessors);
  }
  Kernel kernel(name);
  const View a = kernel.matrix(launch.a, Use::read);
  const View b = kernel.matrix(launch.b, Use::read);
  const View c = kernel.matrix(launch.c, Use::write);
  const Index tiles = tile_count(shape.m, shape.n);
  int* owners = launch.owners == nullptr ? nullptr : kernel.array(launch.owners, tiles, Use::write);
  const double rate = stored_as(c.precision) == Precision::fp64 ? model::fp64_flops_per_second
                                                                : model::fp32_flops_per_second;
  kernel.launch(launch.stream, shape.flops() / rate, [=, &gpu] {
    gpu.start_product();
    multiply(a, launch.expanded_b ? from_even_rows(b).view() : b, c, launch.accumulate, units);
    spoil_padding(c);
    for (Index tile = 0; tile < tiles; ++tile) {
      const auto multiprocessor = static_cast<int>((tile + launch.turn) % model::multiprocessors);
      if (owners != nullptr) owners[tile] = multiprocessor;
      if (multiprocessor == faulty_multiprocessor && gpu.has(FaultKind::wrong_bits)) {
        flip_last_bits(c.block(tile_box(c.rows, c.columns, tile)));
      }
    }
  });
  return {tiles, 256};
}

[[noreturn]] void refuse_emulation() {
  throw Error(Verdict::invalid,
              "the kernels of fp64-emulated do not run on simulated GPUs: use --precision fp64");
}

}  // namespace
}  // namespace rowgemm::simulated

namespace rowgemm::cuda {

using simulated::launch_multiply;
using simulated::refuse_emulation;
using simulated::Units;
using simulated::Use;

KernelGrid launch_fp64_sm90(const Launch& launch) {
  return launch_multiply(launch, stored_as(launch.c.precision) == Precision::fp64);
}

KernelGrid launch_fp32_sm90(const Launch& launch) {
  return launch_multiply(launch, launch.c.precision == Precision::fp32);
}

KernelGrid launch_tf32_sm90(const Launch& launch) {
  return launch_multiply(launch, launch.c.precision == Precision::tf32);
}

KernelGrid launch_half_sm90(const Launch& launch) {
  return launch_multiply(launch, operand(launch.a).bytes == 2);
}

KernelGrid launch_fp8_sm90(const Launch& launch) {
  return launch_multiply(launch, launch.c.precision == Precision::fp8);
}

KernelGrid launch_mma_sm80(const Launch& launch) {
  return launch_multiply(launch, launch.c.precision != Precision::fp32);
}

KernelGrid launch_widened_fp8_sm80(const Launch& launch) {
  return launch_multiply(launch, launch.c.precision == Precision::fp8, Units::widened);
}

KernelGrid launch_portable(const Launch& launch) {
  return launch_multiply(launch, true, Units::scalar);
}

KernelGrid launch_textbook(const Launch& launch) {
  return launch_multiply(launch, true, Units::scalar);
}

bool mma_sm80_is_built(Precision /*precision*/) {
  simulated::current_gpu(__func__);
  return true;
}

void launch_narrowing(View operand, cudaStream_t stream) {
  simulated::Kernel kernel("a narrowing");
  const View entries = kernel.matrix(operand, Use::write);
  kernel.launch(stream, 2 * simulated::seconds_to_read(entries),
                [entries] { simulated::pack(entries); });
}

void launch_update(const Update& update, ConstView chains, cudaStream_t stream) {
  simulated::Kernel kernel("an update of C");
  const View entries = kernel.matrix(chains, Use::read);
  Update reached = update;
  reached.c = kernel.unpadded(update.c, Use::write);
  kernel.launch(stream, 3 * simulated::seconds_to_read(entries),
                [=] { apply_update(reached, entries); });
}

void launch_transposition(const Entries&, std::byte*, Index, cudaStream_t) {
  simulated::misuse("only cuBLAS needs a transposition, and it does not run here");
}

void launch_tile_sums(ConstView matrix, const int* owners, TileSum* sums, cudaStream_t stream) {
  simulated::Kernel kernel("a sum of tiles");
  const Index tiles = tile_count(matrix.rows, matrix.columns);
  const View entries = kernel.matrix(matrix, Use::read);
  const int* known = owners == nullptr ? nullptr : kernel.array(owners, tiles, Use::read);
  TileSum* out = kernel.array(sums, tiles, Use::write);
  kernel.launch(stream, simulated::seconds_to_read(entries), [=] {
    std::ranges::copy(tile_sums(entries), out);
    for (Index tile = 0; known != nullptr && tile < tiles; ++tile) out[tile].sm = known[tile];
  });
}

void launch_survey(const Lines&, const Lines&, Index, StripReport*, cudaStream_t) {
  refuse_emulation();
}

void launch_magnitudes(const Lines&, Index, View, cudaStream_t) {
  refuse_emulation();
}

void launch_least_overlap(ConstView, const Lines&, const Lines&, bool, StripReport*, cudaStream_t) {
  refuse_emulation();
}

void launch_residues(const Lines&, const emulation::Basis&, const ResidueProduct&, cudaStream_t) {
  refuse_emulation();
}

KernelGrid launch_int8_sm90(const ResidueProduct&, cudaStream_t, int, unsigned*) {
  refuse_emulation();
}

void launch_reduction(const std::int32_t*, const ResidueProduct&, int, cudaStream_t) {
  refuse_emulation();
}

void launch_reconstruction(const ResidueProduct&, const emulation::Basis&, const Lines&,
                           const Lines&, View, bool, cudaStream_t) {
  refuse_emulation();
}

}  // namespace rowgemm::cuda
