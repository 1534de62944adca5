#include "cuda/emulator.hpp"

#include <algorithm>

#include "model/device_layout.hpp"

namespace rowgemm::cuda {
namespace {

using emulation::Choice;

Shape shape_of(const Launch& launch) {
  return {launch.c.rows, launch.c.columns, launch.a.columns};
}

/// Adapts `finished` to boxes that are counted from `corner` of C.
Finished within(const Finished& finished, const Box& corner) {
  if (!finished) return {};
  return [&finished, corner](const Box& box) {
    finished({box.rows.shifted(corner.rows.begin), box.columns.shifted(corner.columns.begin)});
  };
}

}  // namespace

/// A piece of a product that is surveyed at once. The host waits for that, and uploads nothing
/// meanwhile, so one piece should be all of a slab.
class Emulator::Part {
 public:
  Part(Emulator& owner, const emulation::Layout& layout, const Launch& launch, const Await& await)
      : owner_(owner),
        layout_(layout),
        launch_(launch),
        shape_(shape_of(launch)),
        await_(await),
        strips_(pieces_of(shape_.m, layout.strip.m)),
        panels_(pieces_of(shape_.n, layout.strip.n)),
        a_{launch.a, false, at<emulation::Line>(layout.a_lines), at<double>(layout.balance)},
        b_{launch.b, true, at<emulation::Line>(layout.b_lines), at<double>(layout.balance)},
        reports_(reinterpret_cast<StripReport*>(owner.reports_.data())) {}

  KernelGrid multiply(const Finished& finished) {
    const std::vector<Choice> choices = choose();
    // A panel has one set of residues, so the strip that needs the most moduli speaks for all.
    const Choice most = std::ranges::max(choices, {}, &Choice::moduli);
    std::vector<Range> emulated;
    std::vector<Range> native;  // adjacent strips share a launch
    for (std::size_t index = 0; index < strips_.size(); ++index) {
      const Range rows = strips_[index];
      owner_.record(choices[index].moduli > 0 ? most : choices[index],
                    {rows.size(), shape_.n, shape_.k});
      if (choices[index].moduli > 0) {
        emulated.push_back(rows);
      } else if (!native.empty() && native.back().end == rows.begin) {
        native.back().end = rows.end;
      } else {
        native.push_back(rows);
      }
    }

    KernelGrid grid;
    for (const Range rows : native) {
      const Box box{rows, {0, shape_.n}};
      grid = multiply_in_strips(owner_.native_, part_of(launch_, box, {0, shape_.k}),
                                within(finished, box));
    }
    if (emulated.empty()) return grid;
    const emulation::Basis& basis = emulation::basis_of(most.moduli);
    for (const Range columns : panels_) {
      launch_residues(b_.part(columns), basis, residues({{}, columns}, basis.count),
                      launch_.stream);
      for (const Range rows : emulated) {
        grid = emulate({rows, columns}, basis);
        if (finished) finished({rows, columns});
      }
    }
    return grid;
  }

 private:
  template <class T = std::byte>
  T* at(Index offset) const {
    return reinterpret_cast<T*>(owner_.workspace_.data() + offset);
  }

  void wait() const {
    check(cudaGetLastError(), "starting a kernel");
    await_();
  }

  std::vector<Choice> choose() {
    const emulation::Allowance allowance = owner_.allowance(shape_, std::ssize(panels_));
    if (allowance.moduli == 0) return {strips_.size(), {0, emulation::reasons::small}};
    launch_survey(a_, b_, layout_.strip.m, reports_, launch_.stream);
    wait();
    std::vector<emulation::Survey> surveys;
    std::vector<std::size_t> doubtful;
    for (std::size_t index = 0; index < strips_.size(); ++index) {
      const StripReport& report = reports_[index];
      surveys.push_back({shape_.k, report.a, report.b, report.samples});
      if (emulation::worth_measuring(surveys.back(), allowance.moduli)) doubtful.push_back(index);
    }
    if (allowance.measuring && !doubtful.empty()) {
      measure_overlaps(doubtful);
      for (const std::size_t index : doubtful) {
        surveys[index].measured_overlap = std::ranges::min(reports_[index].overlaps);
      }
    }
    std::vector<Choice> choices(surveys.size());
    std::ranges::transform(surveys, choices.begin(), [&](const emulation::Survey& survey) {
      return emulation::choose(survey, allowance.moduli);
    });
    for (const std::size_t index : doubtful) {
      if (!allowance.measuring && choices[index].moduli == 0) {
        choices[index].reason = emulation::reasons::unmeasured;
      }
    }
    return choices;
  }

  /// This works in the memory of the planes of residues, which are filled only later.
  void measure_overlaps(const std::vector<std::size_t>& strips) {
    const auto matrix = [&](Index offset, Index rows, Index columns) {
      return View{at(offset), rows, columns, device_stride(columns, Precision::bf16),
                  Precision::bf16};
    };
    const Index spacing = emulation::overlap_spacing(shape_.k);
    const Index period = spacing * emulation::overlap_run;
    const Index depth = shape_.k / period * emulation::overlap_run +
                        std::min(shape_.k % period, emulation::overlap_run);
    for (const Range panel : panels_) {
      const Lines columns = b_.part(panel);
      const View b = matrix(layout_.b_planes, depth, columns.count());
      launch_magnitudes(columns, spacing, b, launch_.stream);
      for (const std::size_t index : strips) {
        const Lines rows = a_.part(strips_[index]);
        const View a = matrix(layout_.a_planes, rows.count(), depth);
        const View product = matrix(layout_.sums, rows.count(), columns.count());
        launch_magnitudes(rows, spacing, a, launch_.stream);
        owner_.native_.enqueue({a, b, product, false, launch_.stream, launch_.multiprocessors});
        launch_least_overlap(product, rows, columns, panel.begin == 0, &reports_[index],
                             launch_.stream);
      }
    }
    wait();
  }

  ResidueProduct residues(const Box& box, int planes) const {
    return {at(layout_.a_planes), at(layout_.b_planes), at(layout_.c_planes),
            emulation::padded({box.rows.size(), box.columns.size(), shape_.k}), planes};
  }

  KernelGrid emulate(const Box& box, const emulation::Basis& basis) {
    const ResidueProduct product = residues(box, basis.count);
    launch_residues(a_.part(box.rows), basis, product, launch_.stream);
    KernelGrid grid;
    if (owner_.cublas_) {
      const auto [m, n, k] = product.shape;
      auto* sums = at<std::int32_t>(layout_.sums);
      for (int plane = 0; plane < basis.count; ++plane) {
        owner_.cublas_->multiply_bytes(product.a + plane * m * k, product.b + plane * n * k, sums,
                                       product.shape, launch_.stream);
        launch_reduction(sums, product, plane, launch_.stream);
      }
    } else {
      grid = launch_int8_sm90(product, launch_.stream, launch_.multiprocessors,
                              reinterpret_cast<unsigned*>(owner_.arrivals_.on(launch_.stream)));
    }
    launch_reconstruction(product, basis, a_.part(box.rows), b_.part(box.columns),
                          launch_.c.block(box), launch_.accumulate, launch_.stream);
    check(cudaGetLastError(), "starting a kernel");
    return grid;
  }

  Emulator& owner_;
  const emulation::Layout& layout_;
  Launch launch_;
  Shape shape_;
  const Await& await_;
  std::vector<Range> strips_;
  std::vector<Range> panels_;
  Lines a_;
  Lines b_;
  StripReport* reports_;
};

Emulator::Emulator(Kernel& native, const GpuInfo& gpu, bool fused, bool always)
    : native_(native), rates_(emulation::rates_of(gpu, fused)), always_(always) {}

emulation::Allowance Emulator::allowance(Shape part, Index panels) const {
  return always_ ? emulation::Allowance{emulation::most_moduli, true}
                 : emulation::allowance_for(rates_, part, panels);
}

void Emulator::reserve(Shape largest, Index available) {
  release();
  if (allowance(largest, 1).moduli == 0) return;
  layout_ = emulation::fitting_layout(largest, available);
  if (!layout_) return;
  workspace_ = DeviceBuffer(layout_->bytes);
  if (reports_.data() == nullptr) {
    reports_ = PinnedBuffer(emulation::strips_per_part * Index{sizeof(StripReport)});
  }
  if (!rates_.fused && !cublas_) cublas_.emplace();
}

void Emulator::release() {
  layout_.reset();
  workspace_ = {};
}

KernelGrid Emulator::multiply(const Launch& launch, const Await& await, const Finished& finished) {
  const Shape shape = shape_of(launch);
  const Shape strip = layout_ ? layout_->strip : Shape{};
  const Shape part{std::min(shape.m, emulation::strips_per_part * strip.m),
                   std::min(shape.n, emulation::panels_per_part * strip.n),
                   std::min(shape.k, strip.k)};
  if (!layout_ || allowance(part, divide_up(part.n, strip.n)).moduli == 0) {
    record({0, allowance(shape, 1).moduli == 0 ? emulation::reasons::small
                                               : emulation::reasons::memory},
           shape);
    return multiply_in_strips(native_, launch, finished);
  }
  KernelGrid grid;
  for (const Range rows : pieces_of(shape.m, part.m)) {
    for (const Range columns : pieces_of(shape.n, part.n)) {
      for (const Range depth : pieces_of(shape.k, part.k)) {
        const Box box{rows, columns};
        grid = Part(*this, *layout_, part_of(launch, box, depth), await)
                   .multiply(depth.end == shape.k ? within(finished, box) : Finished{});
      }
    }
  }
  return grid;
}

void Emulator::record(const Choice& choice, Shape shape) {
  add_route(routes_, {choice.moduli, std::string(choice.reason), shape.flops()});
}

}  // namespace rowgemm::cuda
