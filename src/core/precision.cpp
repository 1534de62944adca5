#include "core/precision.hpp"

#include "core/error.hpp"
#include "core/text.hpp"

namespace rowgemm {

std::string_view name_of(Precision precision) {
  return precision == Precision::fp64 ? "fp64" : "fp32";
}

Precision parse_precision(std::string_view name) {
  for (const Precision precision : {Precision::fp64, Precision::fp32}) {
    if (name == name_of(precision)) return precision;
  }
  throw Error(Verdict::invalid, formatted("'{}' is not a precision: use fp64 or fp32", name));
}

}  // namespace rowgemm
