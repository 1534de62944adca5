#include "cuda/link.hpp"

#include <climits>
#include <thread>

namespace rowgemm::cuda {
namespace {

cudaMemoryType memory_type(const std::byte* address) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, address), "inspecting memory");
  return attributes.type;
}

bool can_copy_directly(ConstView host) {
  const Index last = (host.rows - 1) * host.stride_bytes() + host.row_bytes() - 1;
  const cudaMemoryType type = memory_type(host.data);
  return type == cudaMemoryTypeDevice ||
         (host.stride_bytes() <= INT_MAX && type == cudaMemoryTypeHost &&
          memory_type(host.data + last) == type);
}

/// Boxes that cover a matrix and fit a slot each. Their rows come in multiples of `height`.
std::vector<Box> pieces(ConstView matrix, Index height = 1) {
  std::vector<Box> boxes = pieces_of(Box{{0, matrix.rows / height}, {0, matrix.columns}},
                                     Link::slot_bytes / element_bytes(matrix.precision) / height);
  for (Box& box : boxes) box.rows = {height * box.rows.begin, height * box.rows.end};
  return boxes;
}

}  // namespace

bool is_on_device(const std::byte* address) {
  return memory_type(address) == cudaMemoryTypeDevice;
}

void Link::reserve() {
  if (rings_.data() == nullptr) rings_ = PinnedBuffer(host_bytes);
}

View Link::staging(Index slot, Index rows, Index columns, Precision precision) const {
  return {rings_.data() + slot * slot_bytes, rows, columns, columns, precision};
}

void Link::upload(ConstView host, View device, const Poll& poll) {
  if (host.empty()) return;
  const auto enqueue = [&](ConstView from, View to) {
    up_timer_.start(up_);
    enqueue_copy(from, to, up_);
    up_timer_.stop(up_);
  };
  if (can_copy_directly(host)) return enqueue(host, device);
  for (const Box& box : pieces(host)) {
    const Index slot = staged_uploads_++ % ring_slots;
    await([&] { return slot_uploaded_[slot].done(); }, poll);
    const View staged = staging(slot, box.rows.size(), box.columns.size(), host.precision);
    copy(host.block(box), staged);
    enqueue(staged, device.block(box));
    slot_uploaded_[slot].record(up_);
  }
}

Index Link::download(ConstView device, View host, const Stream& producer,
                     const std::optional<Update>& update) {
  if (host.empty()) return queued_;
  const auto produced = std::make_shared<Event>();
  produced->record(producer);
  const bool staged = update || !can_copy_directly(host);
  const Index height = update && update->pairs == Pairs::stacked ? 2 : 1;
  for (const Box& box :
       staged ? pieces(host, height) : std::vector{Box{{0, host.rows}, {0, host.columns}}}) {
    waiting_.push_back({device.block(box), host.block(box), produced, staged,
                        update ? std::optional(update->block(box)) : std::nullopt});
    ++queued_;
  }
  advance_downloads();
  return queued_;
}

void Link::after_downloads(std::function<void()> call) {
  calls_.emplace_back(queued_, std::move(call));
}

void Link::advance_downloads() {
  if (!flying_.empty() && flying_.front().landed.done()) {
    const Flight& flight = flying_.front();
    flight.update ? apply_update(*flight.update, flight.staging)
                  : copy(flight.staging, flight.host);
    flying_.pop_front();
    ++arrived_;
  }
  for (; !calls_.empty() && downloaded(calls_.front().first); calls_.pop_front()) {
    calls_.front().second();
  }
  for (; !waiting_.empty() && std::ssize(flying_) < ring_slots; waiting_.pop_front()) {
    const Download& next = waiting_.front();
    const Index slot = ring_slots + (arrived_ + std::ssize(flying_)) % ring_slots;
    Flight flight{{}, next.host, {}, next.update};
    if (next.staged) {
      flight.staging = staging(slot, next.host.rows, next.host.columns, next.host.precision);
    }
    down_.wait_for(*next.produced);
    down_timer_.start(down_);
    enqueue_copy(next.device, next.staged ? flight.staging : next.host, down_);
    down_timer_.stop(down_);
    flight.landed.record(down_);
    flying_.push_back(std::move(flight));
  }
}

bool Link::await(const std::function<bool()>& done, const Poll& poll) {
  bool wanted = true;
  while (true) {
    advance_downloads();
    wanted = poll() && wanted;
    if (done()) return wanted;
    std::this_thread::yield();
  }
}

void Link::drain(const Poll& poll) {
  await([&] { return downloaded(queued_) && up_.idle(); }, poll);
}

void Link::abandon_downloads() {
  waiting_.clear();
  flying_.clear();
  calls_.clear();
  arrived_ = queued_;
}

}  // namespace rowgemm::cuda
