#include "transfers/mover.h"

#include <algorithm>

#include "gpu/work.h"
#include "memory/instance.h"
#include "transfers/kernels.h"

namespace debrief::detail {
namespace {

// Drivers keep a record of each command until it has been waited for, so wait after this many.
constexpr std::size_t most_unsettled = 1024;
constexpr std::size_t fill_block_bytes = std::size_t{1} << 20U;

DevicePlace place_of(const std::byte* address, std::ptrdiff_t stride, const Instance* holder) {
  const auto pitch = static_cast<std::size_t>(stride);
  if (holder == nullptr)
    return {.host = const_cast<std::byte*>(address), .pitch = pitch};  // A source is only read.
  return {&holder->device_buffer(), static_cast<std::size_t>(address - holder->storage().data()), nullptr,
          pitch};
}

}  // namespace

Mover::Mover(std::span<Instance* const> instances, GpuWork& work) : work_(work) {
  for (const Instance* instance : instances) {
    if (instance != nullptr && instance->device() != nullptr &&
        std::ranges::count(on_devices_, instance) == 0)
      on_devices_.push_back(instance);
  }
}

Mover::~Mover() {
  try {
    if (unsettled_ != 0) work_.block();
  } catch (const DeviceError&) {  // `GpuWork::finish` reports the error.
  }
}

const Instance* Mover::holder_of(const std::byte* address) const {
  const auto found = std::ranges::find_if(on_devices_, [address](const Instance* instance) {
    const std::span<const std::byte> storage = instance->storage();
    return !std::less()(address, storage.data()) && std::less()(address, storage.data() + storage.size());
  });
  return found == on_devices_.end() ? nullptr : *found;
}

void Mover::copy(const Run& run, std::size_t bytes) {
  if (!has_devices()) return copy_run(run, bytes);
  const Instance* target = holder_of(run.target);
  const Instance* source = holder_of(run.source);
  if (target == nullptr && source == nullptr) return copy_run(run, bytes);
  if (run.source_stride == 0 && run.count > 1) return fill(run, bytes);

  const auto count = static_cast<std::size_t>(run.count);
  const bool is_one_block =
      count == 1 || (std::cmp_equal(run.source_stride, bytes) && std::cmp_equal(run.target_stride, bytes));
  DeviceQueue& queue = work_.queue_on(*(target != nullptr ? target : source)->device());
  ++unsettled_;
  queue.copy(place_of(run.target, run.target_stride, target), place_of(run.source, run.source_stride, source),
             is_one_block ? count * bytes : bytes, is_one_block ? 1 : count);
  if (unsettled_ % most_unsettled == 0) work_.block();
}

void Mover::fill(const Run& run, std::size_t bytes) {
  const auto stride = static_cast<std::ptrdiff_t>(bytes);
  const auto block =
      std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(fill_block_bytes / bytes), 1, run.count);
  if (repeated_.empty()) {  // The runs of one fill are all of the same length.
    repeated_.resize(static_cast<std::size_t>(block) * bytes);
    copy_run({repeated_.data(), stride, run.source, 0, block}, bytes);
  }
  for (std::ptrdiff_t done = 0; done < run.count; done += block) {
    copy({run.target + done * run.target_stride, run.target_stride, repeated_.data(), stride,
          std::min(block, run.count - done)},
         bytes);
  }
}

void Mover::reduce(const Run& run, const Reducer& reducer) {
  if (holder_of(run.target) == nullptr) return reducer.apply(run);
  const std::size_t bytes = reducer.target_bytes;
  const auto stride = static_cast<std::ptrdiff_t>(bytes);
  fetched_.resize(static_cast<std::size_t>(run.count) * bytes);
  copy({fetched_.data(), stride, run.target, run.target_stride, run.count}, bytes);
  settle();
  reducer.apply({fetched_.data(), stride, run.source, run.source_stride, run.count});
  copy({run.target, run.target_stride, fetched_.data(), stride, run.count}, bytes);
  settle();
}

void Mover::settle() {
  if (unsettled_ == 0) return;
  work_.block();
  unsettled_ = 0;
  repeated_.clear();
}

}  // namespace debrief::detail
