#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace debrief::detail {

/// Owns an anonymous `mmap` region. Its pages use no memory until they are touched, and are unmapped on
/// destruction.
class Mapping {
 public:
  enum Use { DATA, STACK };  ///< A stack has inaccessible guard pages below it.

  Mapping() = default;
  /// Throws `std::bad_alloc`.
  Mapping(std::size_t bytes, Use use);
  Mapping(Mapping&& other) noexcept;
  Mapping& operator=(Mapping&&) = delete;
  ~Mapping();

  /// The usable bytes, without the guard.
  std::span<std::byte> bytes() const { return whole_.subspan(guard_bytes_); }
  bool is_in_guard(const void* address) const {
    return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(whole_.data()) <
           guard_bytes_;
  }

 private:
  std::span<std::byte> whole_;
  std::size_t guard_bytes_ = 0;
};

}  // namespace debrief::detail
