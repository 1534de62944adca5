#pragma once

// Turns numbers, text, vectors and records into bytes for a message, and back.

#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace rowgemm::comm {

template <class T>
void pack(const T& value, std::string& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(T));
  } else if constexpr (requires { value.size(); }) {
    pack(value.size(), bytes);
    for (const auto& item : value) pack(item, bytes);
  } else if constexpr (requires { value.has_value(); }) {
    pack(value.has_value(), bytes);
    if (value) pack(*value, bytes);
  } else {
    T::fields(value, [&](const char*, const auto& member, auto...) { pack(member, bytes); });
  }
}

/// Takes from the front of `bytes` what `pack` appended.
template <class T>
void unpack(T& value, std::string_view& bytes) {
  if constexpr (std::is_trivially_copyable_v<T>) {
    std::memcpy(&value, bytes.data(), sizeof(T));
    bytes.remove_prefix(sizeof(T));
  } else if constexpr (requires { value.size(); }) {
    std::size_t size = 0;
    unpack(size, bytes);
    value.resize(size);
    for (auto& item : value) unpack(item, bytes);
  } else if constexpr (requires { value.has_value(); }) {
    bool present = false;
    unpack(present, bytes);
    value.reset();
    if (present) unpack(value.emplace(), bytes);
  } else {
    T::fields(value, [&](const char*, auto& member, auto...) { unpack(member, bytes); });
  }
}

}  // namespace rowgemm::comm
