#include "model/precision.hpp"

#include "model/error.hpp"
#include "model/text.hpp"

namespace rowgemm {

std::string_view name_of(Precision precision) {
  constexpr std::array<std::string_view, all_precisions.size()> names{
      "fp64", "fp32", "tf32", "bf16", "fp16", "fp64-emulated", "fp8"};
  return names[static_cast<std::size_t>(precision)];
}

std::vector<std::string> precision_names() {
  std::vector<std::string> names;
  names.reserve(all_precisions.size());
  for (const Precision precision : all_precisions) names.emplace_back(name_of(precision));
  return names;
}

Precision parse_precision(std::string_view name) {
  for (const Precision precision : all_precisions) {
    if (name == name_of(precision)) return precision;
  }
  throw Error(Verdict::invalid, formatted("'{}' is not a precision: use one of {}", name,
                                          joined(precision_names(), ", ")));
}

}  // namespace rowgemm
