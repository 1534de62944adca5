#include "multiply/verify/figures.hpp"

#include <algorithm>
#include <cstring>

#include "model/bits/checksum.hpp"

namespace rowgemm {
namespace {

constexpr int figures_tag = 0;
constexpr Index most_figures = 8 * mib;  ///< in one message

template <class T>
std::uint64_t sum_of(const T* figures, Index count) {
  return checksum({{0, 1}, {0, count}},
                  {reinterpret_cast<const std::byte*>(figures), 1, count, count,
                   sizeof(T) == 8 ? Precision::fp64 : Precision::fp32});
}

}  // namespace

template <class T>
std::vector<T> FigurePost::swap(int to, const std::vector<T>& out, int from, Index count) {
  constexpr Index size = sizeof(T);
  const Range all_out{0, to < 0 ? 0 : std::ssize(out)};
  const Range all_in{0, from < 0 ? 0 : count};
  std::vector<T> in;
  for (Range part{0, most_figures}; part.begin < std::max(all_out.end, all_in.end);
       part = part.shifted(most_figures)) {
    // A message ends with its checksum.
    const Index leaving = overlap(all_out, part).size();
    const Index coming = overlap(all_in, part).size();
    std::vector<T> message;
    comm::Request sent;
    comm::Request arrived;
    if (coming > 0) {
      in.resize(part.begin + coming + 8 / size);
      wire_.receive(&in[part.begin], size * coming + 8, from, figures_tag, arrived);
    }
    if (leaving > 0) {
      message.assign(out.begin() + part.begin, out.begin() + part.begin + leaving);
      message.resize(leaving + 8 / size);
      const std::uint64_t sum = sum_of(message.data(), leaving);
      std::memcpy(&message[leaving], &sum, 8);
      wire_.send(message.data(), size * leaving + 8, to, figures_tag, sent);
    }
    comm::poll_until([&] { return sent.done() && arrived.done(); });
    if (coming == 0) continue;
    std::uint64_t claimed = 0;
    std::memcpy(&claimed, &in[part.begin + coming], 8);
    in.resize(part.begin + coming);
    if (const std::uint64_t found = sum_of(&in[part.begin], coming); found != claimed && !damage_) {
      damage_ = wire_.damage("the verification's figures", from, claimed, found);
    }
  }
  return in;
}

template std::vector<float> FigurePost::swap(int, const std::vector<float>&, int, Index);
template std::vector<double> FigurePost::swap(int, const std::vector<double>&, int, Index);

Index FigurePost::place_in(const std::vector<int>& group) const {
  return std::ranges::find(group, wire_.ranks().rank()) - group.begin();
}

void FigurePost::pass_round(const std::vector<int>& group, const std::vector<Box>& boxes,
                            const Patch& whole) {
  const Index members = std::ssize(group);
  const Index place = place_in(group);
  const auto behind = [&](Index steps) { return (place + members - steps) % members; };
  with_element(whole.view.precision, [&]<class T>(T) {
    std::vector<T> entries = entries_of<T>(whole.at(boxes[place]));
    for (Index step = 1; step < members; ++step) {
      const Box& box = boxes[behind(step)];
      entries =
          swap(group[behind(-1)], entries, group[behind(1)], box.rows.size() * box.columns.size());
      if (!box.empty()) copy(patch_of(entries, box, whole.view.precision).view, whole.at(box));
    }
  });
}

void FigurePost::add_up(const std::vector<int>& group, Figures& figures) {
  // The sums go up a binomial tree to the first member, and the total comes down again.
  const Index place = place_in(group);
  const Index count = std::ssize(figures);
  Index step = 1;
  for (; step < std::ssize(group) && (place & step) == 0; step *= 2) {
    if (place + step >= std::ssize(group)) continue;
    std::ranges::transform(figures, swap(-1, Figures{}, group[place + step], count),
                           figures.begin(), std::plus{});
  }
  if (place > 0) figures = swap(group[place - step], figures, group[place - step], count);
  while ((step /= 2) > 0) {
    if (place + step < std::ssize(group)) swap(group[place + step], figures, -1, 0);
  }
}

void FigurePost::check() {
  wire_.ranks().even_if_stopped([&] {
    if (damage_) throw Error(*std::exchange(damage_, std::nullopt));
  });
}

}  // namespace rowgemm
