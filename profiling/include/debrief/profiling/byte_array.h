/// @file
/// Bytes: views of them, an owning array, and the values that can travel as them.
#pragma once

#include <debrief/profiling/errors.h>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#pragma GCC visibility push(default)

namespace debrief {

using ByteSpan = std::span<const std::byte>;

/// A value that can travel as its bytes. Pointers and views are left out, as they are nearly always meant
/// as what they point to; wrap one in a struct to send the address.
template <class T>
concept PlainData = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::is_array_v<T> &&
                    !std::ranges::enable_view<T>;

namespace detail {
template <PlainData T>
ByteSpan bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

inline ByteSpan bytes_of(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view text_of(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

template <PlainData T>
T value_of(ByteSpan bytes, std::string_view what) {
  if (bytes.size() != sizeof(T)) throw_wrong_size(what, bytes.size(), sizeof(T));
  std::array<std::byte, sizeof(T)> copy;
  std::memcpy(copy.data(), bytes.data(), sizeof(T));
  return std::bit_cast<T>(copy);
}
}  // namespace detail

/// An owned run of bytes, 8-byte aligned. Up to `inline_capacity` of them need no allocation.
class ByteArray {
 public:
  static constexpr std::size_t inline_capacity = 32;

  constexpr ByteArray() = default;
  explicit ByteArray(ByteSpan bytes) { fill(bytes); }
  explicit ByteArray(std::string_view text) { fill(detail::bytes_of(text)); }
  ByteArray(const ByteArray& other) : storage_(other.storage_), local_size_(other.local_size_) {
    if (on_heap()) fill(other.bytes());
  }
  ByteArray(ByteArray&& other) noexcept
      : storage_(other.storage_), local_size_(std::exchange(other.local_size_, 0)) {}
  ByteArray& operator=(ByteArray other) noexcept {
    std::swap(storage_, other.storage_);
    std::swap(local_size_, other.local_size_);
    return *this;
  }
  ~ByteArray() {
    if (on_heap()) delete[] storage_.heap.bytes;
  }

  const std::byte* data() const { return on_heap() ? storage_.heap.bytes : storage_.local.data(); }
  std::size_t size() const { return on_heap() ? storage_.heap.size : local_size_; }
  bool empty() const { return local_size_ == 0; }
  ByteSpan bytes() const { return {data(), size()}; }
  std::string_view text() const { return detail::text_of(bytes()); }

  /// The bytes as a `T`. Throws `UsageError` if the sizes differ.
  template <PlainData T>
  T as() const {
    return detail::value_of<T>(bytes(), "the byte array");
  }

  bool operator==(const ByteArray& other) const { return text() == other.text(); }

 private:
  bool on_heap() const { return local_size_ > inline_capacity; }

  void fill(ByteSpan bytes) {
    if (bytes.size() > inline_capacity) {
      storage_.heap = {new std::byte[bytes.size()], bytes.size()};
      std::memcpy(storage_.heap.bytes, bytes.data(), bytes.size());
    } else if (!bytes.empty()) {
      std::memcpy(storage_.local.data(), bytes.data(), bytes.size());
    }
    local_size_ =
        static_cast<std::uint8_t>(bytes.size() > inline_capacity ? inline_capacity + 1 : bytes.size());
  }

  struct Heap {
    std::byte* bytes;
    std::size_t size;
  };
  union Storage {
    std::array<std::byte, inline_capacity> local;
    Heap heap;
  };
  Storage storage_{};
  // Above `inline_capacity` for bytes on the heap. It is one byte, so that an owner can use the padding after
  // it.
  std::uint8_t local_size_ = 0;
};

}  // namespace debrief

#pragma GCC visibility pop
