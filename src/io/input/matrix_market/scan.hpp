#pragma once

#include <functional>
#include <span>

#include "io/input/matrix_market/entry.hpp"

namespace rowgemm::io::matrix_market {

template <class Value>
using Visitor = std::function<void(std::span<const Entry<Value>>)>;

/// Passes all stored entries to `visit`, in the file's order and from one thread at a time. Refuses
/// a file that disagrees with `header`, at its first faulty line.
template <class Value>
void scan(const File& file, const Header& header, const Visitor<Value>& visit);

/// Refuses a file with too few or too many entries, in a fraction of a scan's time.
void require_all_entries(const File& file, const Header& header);

}  // namespace rowgemm::io::matrix_market
