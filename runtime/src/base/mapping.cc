#include "base/mapping.h"

#include <sys/mman.h>

#include <new>
#include <utility>

#include "base/stack.h"

namespace debrief::detail {

// Delegates to the default constructor, so that the destructor unmaps the pages if this body throws.
Mapping::Mapping(std::size_t bytes, Use use) : Mapping() {
  const std::size_t guard_bytes = use == STACK ? stack_guard_bytes() : 0;
  constexpr int usable = PROT_READ | PROT_WRITE;
  void* base = mmap(nullptr, guard_bytes + bytes, use == STACK ? PROT_NONE : usable,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) throw std::bad_alloc();
  whole_ = {static_cast<std::byte*>(base), guard_bytes + bytes};
  guard_bytes_ = guard_bytes;
  if (use == STACK) {
    madvise(base, whole_.size(), MADV_NOHUGEPAGE);  // Else a task that uses 4 KiB could occupy 2 MiB.
    if (mprotect(whole_.data() + guard_bytes, bytes, usable) != 0) throw std::bad_alloc();
  }
}

Mapping::Mapping(Mapping&& other) noexcept
    : whole_(std::exchange(other.whole_, {})), guard_bytes_(std::exchange(other.guard_bytes_, 0)) {}

Mapping::~Mapping() {
  if (!whole_.empty()) munmap(whole_.data(), whole_.size());
}

}  // namespace debrief::detail
