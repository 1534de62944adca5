#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "model/complex.hpp"

namespace rowgemm::io {

/// IEEE binary16, which C++20 has no type for.
struct Half {
  std::uint16_t bits;
};

/// IEEE binary128. It is `long double` on the machines that lack the extension.
#ifdef __SIZEOF_FLOAT128__
using Quad = __float128;
#else
using Quad = long double;
#endif

enum class NumberKind { boolean, signed_integer, unsigned_integer, real, long_double };

/// How a file stores one entry.
struct Element {
  NumberKind kind = NumberKind::real;
  Index bytes = 8;       ///< of a number
  bool swapped = false;  ///< its byte order is not this machine's

  bool complex = false;  ///< it is two numbers, the real part first

  Index entry_bytes() const { return bytes * parts_of(complex); }
  bool is(Precision precision) const {
    return kind == NumberKind::real && bytes == element_bytes(precision);
  }
  bool fits_fp32() const { return bytes <= (kind == NumberKind::real ? 4 : 2); }

  /// "float32", "int16", "bool", "complex128", ...
  std::string name() const {
    if (complex) {
      return kind == NumberKind::real ? "complex" + std::to_string(16 * bytes)
                                      : "complex " + Element{kind, bytes}.name();
    }
    if (kind == NumberKind::boolean) return "bool";
    if (kind == NumberKind::long_double) return "longdouble";
    const char* const stem = kind == NumberKind::real             ? "float"
                             : kind == NumberKind::signed_integer ? "int"
                                                                  : "uint";
    return stem + std::to_string(8 * bytes);
  }
};

/// Calls `function(S{})`, where S is the C++ type that stores `element`.
template <class Function>
decltype(auto) with_stored(const Element& element, Function&& function) {
  if (element.kind == NumberKind::long_double) return function(0.0L);
  if (element.kind == NumberKind::real) {
    if (element.bytes == 2) return function(Half{});
    if (element.bytes == 4) return function(float{});
    return element.bytes == 8 ? function(double{}) : function(Quad{});
  }
  const auto integer = [&]<class S>(S) {
    return element.kind == NumberKind::signed_integer ? function(S{})
                                                      : function(std::make_unsigned_t<S>{});
  };
  if (element.bytes == 1) return integer(std::int8_t{});
  if (element.bytes == 2) return integer(std::int16_t{});
  return element.bytes == 4 ? integer(std::int32_t{}) : integer(std::int64_t{});
}

}  // namespace rowgemm::io
