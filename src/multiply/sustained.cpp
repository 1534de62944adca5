#include "multiply/sustained.hpp"

#include <algorithm>

#include "platform/stop.hpp"
#include "platform/ticker.hpp"

namespace rowgemm {

SustainedProduct::SustainedProduct(Product& product, Backend& backend, double seconds,
                                   const std::optional<GpuInfo>& gpu)
    : product_(product),
      seconds_(seconds),
      sensors_(gpu ? gpu_system().sensors(gpu->uuid) : nullptr) {
  product.blocks.read(product.plan.pass(0), loading_);
  const Shape task = product.plan.largest_task(product.world.rank());
  product.world.together([&] {
    if (task.m == 0) return;
    resident_.emplace(backend, task, product.plan.precision, product.device_bytes,
                      product.expanded_b);
  });
  Attempt moving;
  product.exchange.run(product.blocks, true, moving, [&] {
    while (const std::optional<Step> step = product.exchange.next_step()) {
      resident_->load(step->depth, step->a_in(step->depth), step->b);
    }
  });
}

void SustainedProduct::multiply(Backend& backend, Attempt& attempt, const Progress& progress) {
  attempt.seconds = std::exchange(loading_.seconds, {});
  product_.world.together([&] {
    if (!resident_) return;
    backend.poison(resident_->c());
    sustain(backend, attempt, progress);
    backend.copy(resident_->c(), product_.blocks.c().view);
  });
  attempt.trail.push_back(0);  // No C was handed to this rank.
  product_.blocks.verify(attempt);
  product_.blocks.write(attempt);
}

/// The first third of the time is not counted, since a GPU takes a second to reach its power cap.
void SustainedProduct::sustain(Backend& backend, Attempt& attempt, const Progress& progress) {
  // Multiplies are started in batches about this long, so that signals are seen in between.
  const double batch_seconds = std::min(0.1, seconds_ / 6);
  // Another thread reads the sensors, so that the GPU is not kept waiting.
  std::optional<Ticker> meter;
  const auto read_sensors = [&] {
    if (const std::optional<Draw> draw = sensors_->draw()) attempt.draws.push_back(*draw);
  };
  const double start = now();
  double counted_seconds = 0;
  Index counted_multiplies = 0;
  for (Index batch = 1; counted_multiplies == 0 || now() - start < seconds_;) {
    const bool warm = now() - start >= seconds_ / 3;
    if (warm && sensors_ && !meter) meter.emplace(0.1, read_sensors);
    const Work work = resident_->run(backend, batch, [] { return !stop_requested(); });
    throw_if_stopped();
    attempt.add(work);
    if (warm || work.compute_seconds >= seconds_) {
      counted_seconds += work.compute_seconds;
      counted_multiplies += batch;
    }
    const double each = std::max(work.compute_seconds, 1e-9) / static_cast<double>(batch);
    batch = std::clamp<Index>(static_cast<Index>(batch_seconds / each), 1, 16 * batch);
    progress(seconds_ > 0 ? std::min(1.0, (now() - start) / seconds_) : 1);
  }
  attempt.seconds[Phase::multiply] = attempt.seconds[Phase::compute] =
      counted_seconds / static_cast<double>(counted_multiplies);
}

}  // namespace rowgemm
