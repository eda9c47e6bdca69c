#pragma once

#include <realm/id.h>

#pragma GCC visibility push(default)

namespace Realm {

struct Memory {
  using id_t = realm_id_t;
  static constexpr bool is_realm_handle = true;
  static const Memory NO_MEMORY;

  enum Kind {
    NO_MEMKIND,
    GLOBAL_MEM,
    SYSTEM_MEM,
    REGDMA_MEM,
    SOCKET_MEM,
    Z_COPY_MEM,
    GPU_FB_MEM,
    DISK_MEM,
    HDF_MEM,
    FILE_MEM,
    LEVEL3_CACHE,
    LEVEL2_CACHE,
    LEVEL1_CACHE,
    GPU_MANAGED_MEM,
    GPU_DYNAMIC_MEM,
  };

  constexpr bool exists() const { return id != 0; }
  constexpr std::strong_ordering operator<=>(const Memory& other) const { return id <=> other.id; }
  constexpr bool operator==(const Memory&) const = default;

  Kind kind() const;
  std::size_t capacity() const;
  AddressSpace address_space() const;

  id_t id;
};
inline constexpr Memory Memory::NO_MEMORY{};

}  // namespace Realm

#pragma GCC visibility pop
