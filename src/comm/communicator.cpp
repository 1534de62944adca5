#include "comm/communicator.hpp"

#include <algorithm>

#include "comm/copies.hpp"
#include "comm/launcher.hpp"
#include "platform/activity.hpp"
#include "platform/stop.hpp"

namespace rowgemm::comm {
namespace {

MPI_Comm duplicate(MPI_Comm parent) {
  const activity::Scope waiting(activity::State::waiting);
  MPI_Comm copy = MPI_COMM_NULL;
  check(MPI_Comm_dup(parent, &copy), "MPI_Comm_dup");
  return copy;
}

void release(MPI_Comm* handle) {
  // This call is collective in name, but it only marks the communicator and waits for nobody.
  // A library's context may outlive MPI, which has then freed everything itself.
  int ended = 0;
  if (MPI_Finalized(&ended) == MPI_SUCCESS && ended == 0) MPI_Comm_free(handle);
  delete handle;
}

int count_of(Index words) {
  if (words > words_of_copies(largest_transfer_bytes)) {
    throw Error(Verdict::error, "internal error: a message of more than 1 GiB", "mpi");
  }
  return static_cast<int>(words);
}

Index reduced(const Communicator& ranks, Index own, MPI_Op operation) {
  const activity::Scope waiting(activity::State::waiting);
  Reduction reduction(ranks, own, operation);
  poll_until([&] { return reduction.done(); });
  return reduction.result();
}

void broadcast_from(int root, void* bytes, Index size, MPI_Comm ranks) {
  Copies copies = copies_of(bytes, size);
  check(MPI_Bcast(copies.data(), count_of(std::ssize(copies)), MPI_INT64_T, root, ranks),
        "MPI_Bcast");
  recover(copies, bytes, size);
}

std::vector<Index> sizes_of_all(const Communicator& ranks, Index own) {
  const Copies sent = copies_of(&own, sizeof(own));
  Copies all(sent.size() * ranks.size());
  check(MPI_Allgather(sent.data(), 3, MPI_INT64_T, all.data(), 3, MPI_INT64_T, ranks.handle()),
        "MPI_Allgather");
  std::vector<Index> sizes(ranks.size());
  for (std::size_t rank = 0; rank < sizes.size(); ++rank)
    recover(std::span(all).subspan(3 * rank, 3), &sizes[rank], sizeof(Index));
  return sizes;
}

}  // namespace

Communicator::Communicator(MPI_Comm parent) : Communicator(Adopt{}, duplicate(parent)) {}

Communicator::Communicator(Adopt, MPI_Comm handle) : handle_(new MPI_Comm(handle), release) {
  check(MPI_Comm_set_errhandler(handle, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  check(MPI_Comm_rank(handle, &rank_), "MPI_Comm_rank");
  check(MPI_Comm_size(handle, &size_), "MPI_Comm_size");
}

Communicator Communicator::split(int colour) const {
  const activity::Scope waiting(activity::State::waiting);
  MPI_Comm part = MPI_COMM_NULL;
  check(MPI_Comm_split(handle(), colour, rank_, &part), "MPI_Comm_split");
  return {Adopt{}, part};
}

Communicator Communicator::node() const {
  const activity::Scope waiting(activity::State::waiting);
  MPI_Comm part = MPI_COMM_NULL;
  check(MPI_Comm_split_type(handle(), MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &part),
        "MPI_Comm_split_type");
  const Communicator host(Adopt{}, part);
  const std::vector<std::string> names = host.all_gather(node_name());
  return host.split(
      static_cast<int>(std::find(names.begin(), names.end(), node_name()) - names.begin()));
}

void Communicator::barrier() const {
  const activity::Scope waiting(activity::State::waiting);
  check(MPI_Barrier(handle()), "MPI_Barrier");
}

Index Communicator::max(Index value) const {
  return reduced(*this, value, MPI_MAX);
}

Index Communicator::sum(Index value) const {
  return reduced(*this, value, MPI_SUM);
}

std::uint64_t Communicator::sum(std::uint64_t value) const {
  // The halves are summed apart, since MPI does not promise that a sum wraps around.
  const auto low = static_cast<std::uint64_t>(sum(static_cast<Index>(value & 0xffffffff)));
  const auto high = static_cast<std::uint64_t>(sum(static_cast<Index>(value >> 32)));
  return low + (high << 32);
}

void Communicator::broadcast_bytes(std::string& bytes, int root) const {
  const activity::Scope waiting(activity::State::waiting);
  Index size = std::ssize(bytes);
  broadcast_from(root, &size, sizeof(size), handle());
  bytes.resize(size);
  broadcast_from(root, bytes.data(), size, handle());
}

std::string Communicator::gather_bytes(const std::string& bytes, bool to_all) const {
  const activity::Scope waiting(activity::State::waiting);
  const std::vector<Index> sizes = sizes_of_all(*this, std::ssize(bytes));
  std::vector<int> counts;
  std::vector<int> offsets;
  int total = 0;
  for (const Index size : sizes) {
    offsets.push_back(total);
    counts.push_back(count_of(words_of_copies(size)));
    total = count_of(Index{total} + counts.back());
  }
  const Copies own = copies_of(bytes.data(), std::ssize(bytes));
  Copies copies(to_all || is_root() ? total : 0);
  if (to_all) {
    check(MPI_Allgatherv(own.data(), counts[rank_], MPI_INT64_T, copies.data(), counts.data(),
                         offsets.data(), MPI_INT64_T, handle()),
          "MPI_Allgatherv");
  } else {
    check(MPI_Gatherv(own.data(), counts[rank_], MPI_INT64_T, copies.data(), counts.data(),
                      offsets.data(), MPI_INT64_T, 0, handle()),
          "MPI_Gatherv");
  }
  std::string all;
  for (int rank = 0; rank < size_ && !copies.empty(); ++rank) {
    const std::size_t end = all.size();
    all.resize(end + sizes[rank]);
    recover(std::span(copies).subspan(offsets[rank], counts[rank]), &all[end], sizes[rank]);
  }
  return all;
}

void Communicator::together(const std::function<void()>& work) const {
  even_if_stopped([&] {
    throw_if_stopped();
    work();
    throw_if_stopped();
  });
}

void Communicator::on_root(const std::function<void()>& work) const {
  together([&] {
    if (is_root()) work();
  });
}

void Communicator::even_if_stopped(const std::function<void()>& work) const {
  std::optional<Finding> failure;
  try {
    work();
  } catch (...) {
    failure = current_error().finding();
  }
  const Index gravity = failure ? static_cast<Index>(failure->verdict) : 0;
  const Index worst = max(gravity * size_ + (size_ - 1 - rank_));
  if (worst < size_) return;

  const auto speaker = static_cast<int>(size_ - 1 - worst % size_);
  std::string bytes;
  if (rank_ == speaker) pack(*failure, bytes);
  broadcast_bytes(bytes, speaker);
  Finding finding;
  std::string_view rest = bytes;
  unpack(finding, rest);

  // An invalid request is not one rank's fault if every rank saw it, or if the root checked it for
  // them all. Anything else is marked with the rank that threw it.
  const Index alike = sum(Index{failure && failure->message == finding.message});
  const bool general = finding.verdict == Verdict::invalid && (alike == size_ || speaker == 0);
  // Nor is a rank to blame for being the one that saw a signal, or a damaged message.
  if (finding.rank < 0 && !general && finding.check != "signal" && finding.check != "transfer") {
    finding.rank = speaker;
    finding.host = node_name();
    broadcast_bytes(finding.host, speaker);
  }
  if (finding.check == "transfer") forget_damage();  // One finding tells of it all.
  throw SharedError(finding);
}

void require_same(const Communicator& world, const std::string& value,
                  const std::string& complaint) {
  const std::string first = world.broadcast(value);
  world.together([&] {
    if (value != first) throw Error(Verdict::invalid, complaint, "launch");
  });
}

}  // namespace rowgemm::comm
