#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/shape.hpp"

namespace rowgemm::io {

/// 2 PiB in fp64. Below it, no count of bytes overflows an Index.
constexpr Index largest_entries = Index{1} << 48;

/// The lengths of an array's dimensions, as a header gives them.
using Extents = std::vector<std::uint64_t>;

constexpr std::string_view matlab_sparse_cause =
    "is a MATLAB sparse matrix, but only full ones are read";

/// Throws an `invalid` Error of the form "WHERE: CAUSE".
[[noreturn]] void refuse(std::string_view where, std::string_view cause);

/// Refuses, and ends the message with `command`, which writes a readable file, unless it is empty.
[[noreturn]] void refuse(std::string_view where, std::string_view cause, std::string_view command);

/// Refuses a shape with no entries, or with more than `largest_entries`.
void require_size(std::string_view where, const Extents& extents);

/// Also refuses all but one or two dimensions. `command` converts the array with `as_matrix`.
void require_matrix(std::string_view where, const Extents& extents, std::string_view command);

/// Python that makes a matrix of an array. It drops dimensions of length 1 where that is enough,
/// and otherwise folds all but the last into the rows.
std::string as_matrix(const Extents& extents);

/// "3×4".
std::string extents_text(const Extents& extents);

/// The start of some text from a file, in quotes, with only printable ASCII left as it is.
std::string excerpt(std::string_view text);

/// `text` as one word of a shell command.
std::string shell_word(std::string_view text);

/// `text` as a MATLAB literal.
std::string matlab_string(std::string_view text);

/// A line of MATLAB that saves a sparse variable as a full one.
std::string matlab_full_command(const std::string& path, std::string_view variable);

/// A command that saves a Python expression as PATH.npy. The expression may use `numpy`, `module`,
/// the path as `f` and `name` as `d`.
std::string numpy_command(std::string_view module, std::string_view expression,
                          std::string_view path, std::string_view name = {});

}  // namespace rowgemm::io
