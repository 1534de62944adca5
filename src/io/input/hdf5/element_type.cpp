#include "io/input/hdf5/element_type.hpp"

#include <array>
#include <bit>

#include "io/input/words.hpp"
#include "model/text.hpp"

namespace rowgemm::io::hdf5 {
namespace {

struct FloatFields {
  std::size_t exponent_bits = 0;
  std::size_t mantissa_bits = 0;
};

FloatFields fields_of(hid_t type, std::string_view failure) {
  FloatFields fields;
  check(
      H5Tget_fields(type, nullptr, nullptr, &fields.exponent_bits, nullptr, &fields.mantissa_bits),
      failure);
  return fields;
}

/// HDF5 1.10 has no names for binary16 and binary128.
Handle ieee_type(std::size_t bytes, std::size_t exponent_bits, std::string_view failure) {
  const std::size_t bits = 8 * bytes;
  const std::size_t mantissa_bits = bits - 1 - exponent_bits;
  Handle type(H5Tcopy(H5T_NATIVE_DOUBLE), failure);
  check(H5Tset_size(type, 16), failure);
  check(H5Tset_precision(type, 128), failure);
  check(H5Tset_fields(type, bits - 1, mantissa_bits, exponent_bits, 0, mantissa_bits), failure);
  check(H5Tset_precision(type, bits), failure);
  check(H5Tset_size(type, bytes), failure);
  check(H5Tset_ebias(type, (std::size_t{1} << (exponent_bits - 1)) - 1), failure);
  return type;
}

/// If `type` is `native` in either byte order, entries are read unchanged. Otherwise HDF5 has to
/// widen them, which is slow.
ElementType matched(hid_t type, Element element, Handle native, std::string_view failure) {
  if (check(H5Tequal(type, native), failure) > 0) return {element, std::move(native), true};
  Handle swapped(H5Tcopy(native), failure);
  check(H5Tset_order(swapped,
                     std::endian::native == std::endian::little ? H5T_ORDER_BE : H5T_ORDER_LE),
        failure);
  if (check(H5Tequal(type, swapped), failure) == 0) return {element, std::move(native), false};
  element.swapped = true;
  return {element, std::move(swapped), true};
}

std::optional<ElementType> integer_type(hid_t type, std::string_view failure) {
  const std::size_t bytes = std::bit_ceil(H5Tget_size(type));
  if (bytes > 8) return std::nullopt;
  const bool bit_field = H5Tget_class(type) == H5T_BITFIELD;
  const bool is_signed = !bit_field && H5Tget_sign(type) == H5T_SGN_2;
  Handle native(H5Tcopy(bit_field   ? H5T_NATIVE_B64
                        : is_signed ? H5T_NATIVE_INT64
                                    : H5T_NATIVE_UINT64),
                failure);
  check(H5Tset_size(native, bytes), failure);
  const NumberKind kind = is_signed ? NumberKind::signed_integer : NumberKind::unsigned_integer;
  return matched(type, {kind, static_cast<Index>(bytes)}, std::move(native), failure);
}

std::optional<ElementType> float_type(hid_t type, std::string_view failure) {
  std::array<std::pair<Element, Handle>, 5> choices{{
      {Element{NumberKind::real, 2}, ieee_type(2, 5, failure)},
      {Element{NumberKind::real, 4}, Handle(H5Tcopy(H5T_NATIVE_FLOAT), failure)},
      {Element{NumberKind::real, 8}, Handle(H5Tcopy(H5T_NATIVE_DOUBLE), failure)},
      {Element{NumberKind::long_double, sizeof(long double)},
       Handle(H5Tcopy(H5T_NATIVE_LDOUBLE), failure)},
      {Element{NumberKind::real, 16}, ieee_type(16, 15, failure)},
  }};
  const FloatFields needed = fields_of(type, failure);
  const auto bias = static_cast<Index>(H5Tget_ebias(type));
  for (auto& [element, native] : choices) {
    const FloatFields held = fields_of(native, failure);
    if (needed.exponent_bits > held.exponent_bits || needed.mantissa_bits > held.mantissa_bits) {
      continue;
    }
    // An unusual bias moves the range: both of its ends must fit.
    const Index spare_bias = static_cast<Index>(H5Tget_ebias(native)) - bias;
    const Index spare_exponents =
        (Index{1} << held.exponent_bits) - (Index{1} << needed.exponent_bits);
    if (spare_bias >= 0 && spare_bias <= spare_exponents) {
      return matched(type, element, std::move(native), failure);
    }
  }
  return std::nullopt;
}

/// An enumeration counts as its integers. h5py stores bool as one, with FALSE and TRUE.
std::optional<ElementType> enumeration_type(hid_t type, std::string_view failure) {
  std::optional<ElementType> base = integer_type(Handle(H5Tget_super(type), failure), failure);
  if (!base || !base->verbatim) return base;
  base->memory_type = Handle(H5Tcopy(type), failure);
  if (base->element.bytes == 1 && H5Tget_nmembers(type) == 2 &&
      H5Tget_member_index(type, "TRUE") >= 0) {
    base->element.kind = NumberKind::boolean;
  }
  return base;
}

/// A complex number is a record of two like numbers. h5py, Julia, and MATLAB and Octave each name
/// them in their own way.
std::optional<ElementType> complex_type(hid_t type, std::string_view failure) {
  const std::vector<std::string> names = field_names(type, failure);
  const std::string listed = lower_case(joined(names, ", "));
  if (names.size() != 2 || (listed != "r, i" && listed != "re, im" && listed != "real, imag"))
    return std::nullopt;
  const Handle first(H5Tget_member_type(type, 0), failure);
  std::optional<ElementType> part = element_type(first, failure);
  if (!part || part->element.complex ||
      check(H5Tequal(first, Handle(H5Tget_member_type(type, 1), failure)), failure) == 0) {
    return std::nullopt;
  }
  part->element.complex = true;
  part->memory_type = pair_type(part->memory_type, names[0].c_str(), names[1].c_str(), failure);
  part->verbatim = check(H5Tequal(type, part->memory_type), failure) > 0;
  return part;
}

}  // namespace

std::vector<std::string> field_names(hid_t type, std::string_view failure) {
  std::vector<std::string> names;
  for (int index = 0; index < check(H5Tget_nmembers(type), failure); ++index) {
    char* const name = H5Tget_member_name(type, index);
    if (name == nullptr) fail(failure);
    names.emplace_back(name);
    H5free_memory(name);
  }
  return names;
}

std::optional<ElementType> element_type(hid_t type, std::string_view failure) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
      return integer_type(type, failure);
    case H5T_FLOAT:
      return float_type(type, failure);
    case H5T_ENUM:
      return enumeration_type(type, failure);
    case H5T_COMPOUND:
      return complex_type(type, failure);
    default:
      return std::nullopt;
  }
}

}  // namespace rowgemm::io::hdf5
