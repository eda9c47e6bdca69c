// The driver's entry points for memory, copies and fills. A device's memory is on the host's heap.
#include <cstdlib>
#include <cstring>

#include "device.h"

namespace stand_in {
namespace {

constexpr auto pageable = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
constexpr auto pinned = CUPTI_ACTIVITY_MEMORY_KIND_PINNED;
constexpr auto on_device = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE;
constexpr auto managed = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED;

CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
char* pointer_to(CUdeviceptr address) { return reinterpret_cast<char*>(address); }

/// Refuses a range that starts in an allocation or a registered range, and goes beyond it.
CUpti_ActivityMemoryKind kind_of(CUdeviceptr address, std::size_t bytes) {
  const auto next = driver().allocations.upper_bound(address);
  if (next == driver().allocations.begin()) return pageable;
  const auto& [start, allocation] = *std::prev(next);
  if (address >= start + allocation.bytes) return pageable;
  require(address + bytes <= start + allocation.bytes);
  return allocation.kind;
}

CUdeviceptr allocate(std::size_t bytes, CUpti_ActivityMemoryKind kind) {
  CUcontext context = usable(current_context());
  check_unsafe_call();
  require(bytes != 0);
  void* memory = nullptr;
  require(bytes <= device_bytes && posix_memalign(&memory, 256, bytes) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  driver().allocations.emplace(address_of(memory), Allocation{bytes, kind, context, false});
  return address_of(memory);
}

/// First waits for all the work that could reach the memory.
void release(Lock& lock, CUdeviceptr address, bool is_on_host, bool is_registered) {
  check_unsafe_call();
  const auto found = driver().allocations.find(address);
  require(found != driver().allocations.end() && (found->second.kind == pinned) == is_on_host &&
              found->second.is_registered == is_registered,
          is_registered ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE);
  CUcontext context = found->second.context;
  for (auto& [device, other] : driver().contexts) {
    if (is_on_host || &other == context) wait_for_all(lock, &other);
  }
  driver().allocations.erase(address);
  if (!is_registered) std::free(pointer_to(address));
  usable(context);
}

struct Rows {
  CUdeviceptr first;
  std::size_t pitch = 0;

  CUpti_ActivityMemoryKind kind(std::size_t bytes, std::size_t count) const {
    require(first != 0 && (count == 1 || pitch >= bytes));
    return kind_of(first, (count - 1) * pitch + bytes);
  }
};

/// The host waits for a copy that involves pageable memory or no device. In the calls without "Async", it
/// waits for every copy but one between devices.
void copy(Lock& lock, CUstream stream, bool is_async, Rows target, Rows source, std::size_t bytes,
          std::size_t count = 1) {
  CUcontext context = stream_of(stream).context;
  if (bytes == 0 || count == 0) return;
  const CUpti_ActivityMemoryKind from = source.kind(bytes, count);
  const CUpti_ActivityMemoryKind to = target.kind(bytes, count);
  const auto step = [=](Nanoseconds, Nanoseconds& end) {
    for (std::size_t row = 0; row < count; ++row) {
      std::memcpy(pointer_to(target.first + row * target.pitch),
                  pointer_to(source.first + row * source.pitch), bytes);
    }
    end = std::max(end, now());
    return Progress::ENDED;
  };
  const WorkPtr work =
      submit(lock, stream, {step, {CUPTI_ACTIVITY_KIND_MEMCPY, nullptr, bytes * count, from, to}});
  const bool blocks = is_async ? from == pageable || to == pageable || (from == pinned && to == pinned)
                               : from != on_device || to != on_device;
  if (!blocks) return;
  wait_for(lock, work);
  usable(context);
}

template <class Value>
void fill(Lock& lock, CUstream stream, Rows target, Value value, std::size_t width, std::size_t count = 1) {
  stream_of(stream);
  if (width == 0 || count == 0) return;
  const std::size_t bytes = width * sizeof(Value);
  const CUpti_ActivityMemoryKind to = target.kind(bytes, count);
  require(to != pageable && target.first % sizeof(Value) == 0 && target.pitch % sizeof(Value) == 0);
  const auto step = [=](Nanoseconds, Nanoseconds& end) {
    for (std::size_t row = 0; row < count; ++row) {
      char* first = pointer_to(target.first + row * target.pitch);
      std::memcpy(first, &value, sizeof value);
      for (std::size_t done = sizeof value; done < bytes; done *= 2)
        std::memcpy(first + done, first, std::min(done, bytes - done));
    }
    end = std::max(end, now());
    return Progress::ENDED;
  };
  submit(lock, stream, {step, {CUPTI_ACTIVITY_KIND_MEMSET, nullptr, bytes * count, to, to}});
}

}  // namespace

bool is_pinned(const void* address) {
  const Lock lock(driver().mutex);
  return kind_of(address_of(address), 1) == pinned;
}

void free_all_memory(CUcontext context) {
  std::erase_if(driver().allocations, [&](const auto& entry) {
    if (entry.second.context != context) return false;
    if (!entry.second.is_registered) std::free(pointer_to(entry.first));
    return true;
  });
}

}  // namespace stand_in

using namespace stand_in;

extern "C" {

CUresult cuMemAlloc_v2(CUdeviceptr* address, size_t bytes) {
  return DRIVER_CALL(cuMemAlloc_v2, address, bytes).run([&] { *address = allocate(bytes, on_device); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return DRIVER_CALL(cuMemAllocManaged, address, bytes, flags).run([&] {
    *address = allocate(bytes, managed);
  });
}

CUresult cuMemAllocHost_v2(void** memory, size_t bytes) {
  return DRIVER_CALL(cuMemAllocHost_v2, memory, bytes).run([&] {
    *memory = pointer_to(allocate(bytes, pinned));
  });
}

CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned flags) {
  return DRIVER_CALL(cuMemHostAlloc, memory, bytes, flags).run([&] {
    *memory = pointer_to(allocate(bytes, pinned));
  });
}

CUresult cuMemHostRegister_v2(void* memory, size_t bytes, unsigned flags) {
  return DRIVER_CALL(cuMemHostRegister_v2, memory, bytes, flags).run([&] {
    CUcontext context = usable(current_context());
    check_unsafe_call();
    require(memory != nullptr && bytes != 0);
    const CUdeviceptr address = address_of(memory);
    for (const auto& [start, other] : driver().allocations) {
      require(address + bytes <= start || start + other.bytes <= address,
              CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    }
    driver().allocations.emplace(address, Allocation{bytes, pinned, context, true});
  });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return DRIVER_CALL(cuMemFree_v2, address).run([&](Lock& lock) { release(lock, address, false, false); });
}

CUresult cuMemFreeHost(void* memory) {
  return DRIVER_CALL(cuMemFreeHost, memory).run([&](Lock& lock) {
    release(lock, address_of(memory), true, false);
  });
}

CUresult cuMemHostUnregister(void* memory) {
  return DRIVER_CALL(cuMemHostUnregister, memory).run([&](Lock& lock) {
    require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    release(lock, address_of(memory), true, true);
  });
}

// Defines a copy's two entry points. An address is a pointer or an integer, and a C cast takes either.
#define DEFINE_COPIES(blocking, async, Target, Source)                                 \
  CUresult blocking(Target target, Source source, size_t bytes) {                      \
    return DRIVER_CALL(blocking, target, source, bytes).run([&](Lock& lock) {          \
      copy(lock, nullptr, false, {(CUdeviceptr)target}, {(CUdeviceptr)source}, bytes); \
    });                                                                                \
  }                                                                                    \
  CUresult async(Target target, Source source, size_t bytes, CUstream stream) {        \
    return DRIVER_CALL(async, target, source, bytes, stream).run([&](Lock& lock) {     \
      copy(lock, stream, true, {(CUdeviceptr)target}, {(CUdeviceptr)source}, bytes);   \
    });                                                                                \
  }
DEFINE_COPIES(cuMemcpy, cuMemcpyAsync, CUdeviceptr, CUdeviceptr)
DEFINE_COPIES(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, CUdeviceptr, const void*)
DEFINE_COPIES(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, void*, CUdeviceptr)
DEFINE_COPIES(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, CUdeviceptr, CUdeviceptr)

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* rows, CUstream stream) {
  return DRIVER_CALL(cuMemcpy2DAsync_v2, rows, stream).run([&](Lock& lock) {
    const CUdeviceptr target =
        rows->dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows->dstHost) : rows->dstDevice;
    const CUdeviceptr source =
        rows->srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows->srcHost) : rows->srcDevice;
    copy(lock, stream, true, {target + rows->dstY * rows->dstPitch + rows->dstXInBytes, rows->dstPitch},
         {source + rows->srcY * rows->srcPitch + rows->srcXInBytes, rows->srcPitch}, rows->WidthInBytes,
         rows->Height);
  });
}

#define DEFINE_FILLS(line, rows, Value)                                                        \
  CUresult line(CUdeviceptr target, Value value, size_t width, CUstream stream) {              \
    return DRIVER_CALL(line, target, value, width, stream).run([&](Lock& lock) {               \
      fill(lock, stream, {target}, value, width);                                              \
    });                                                                                        \
  }                                                                                            \
  CUresult rows(CUdeviceptr target, size_t pitch, Value value, size_t width, size_t count,     \
                CUstream stream) {                                                             \
    return DRIVER_CALL(rows, target, pitch, value, width, count, stream).run([&](Lock& lock) { \
      fill(lock, stream, {target, pitch}, value, width, count);                                \
    });                                                                                        \
  }
DEFINE_FILLS(cuMemsetD8Async, cuMemsetD2D8Async, unsigned char)
DEFINE_FILLS(cuMemsetD16Async, cuMemsetD2D16Async, unsigned short)
DEFINE_FILLS(cuMemsetD32Async, cuMemsetD2D32Async, unsigned)

}  // extern "C"
