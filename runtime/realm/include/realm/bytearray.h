#pragma once

#include <debrief/profiling/byte_array.h>

#pragma GCC visibility push(default)

namespace debrief::detail::realm {
/// Throws `UsageError` if `data` is null and `size` is not zero.
ByteSpan span_of(const void* data, std::size_t size);
}  // namespace debrief::detail::realm

namespace Realm {

class ByteArray : public debrief::ByteArray {
 public:
  ByteArray() = default;
  ByteArray(const void* data, std::size_t size)
      : debrief::ByteArray(debrief::detail::realm::span_of(data, size)) {}
  ByteArray(debrief::ByteArray bytes) : debrief::ByteArray(std::move(bytes)) {}

  /// Returns null if the array is empty.
  const void* base() const { return empty() ? nullptr : data(); }
  void* base() { return const_cast<void*>(std::as_const(*this).base()); }

  ByteArray& set(const void* data, std::size_t size) { return *this = ByteArray(data, size); }
  void clear() { *this = ByteArray(); }
};

}  // namespace Realm

#pragma GCC visibility pop
