#include "transfers/mover.h"

#include <algorithm>

#include "gpu/work.h"
#include "memory/instance.h"
#include "transfers/kernels.h"

namespace debrief::detail {
namespace {

// Drivers keep a record of each command until it has been waited for, so wait after this many.
constexpr std::size_t most_unsettled = 1024;

DevicePlace place_of(const std::byte* address, std::ptrdiff_t stride, const Instance* holder) {
  const auto pitch = static_cast<std::size_t>(stride);
  if (holder == nullptr)
    return {.host = const_cast<std::byte*>(address), .pitch = pitch};  // A source is only read.
  return {&holder->device_buffer(), static_cast<std::size_t>(address - holder->storage().data()), nullptr,
          pitch};
}

}  // namespace

Mover::Mover(std::span<Instance* const> instances, GpuWork& work, bool may_suspend)
    : work_(work), may_suspend_(may_suspend) {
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
  if (run.source_stride == 0 && run.count > 1) return fill(run, bytes, *target);
  if (target == nullptr || source == nullptr) work_.note_host_use();
  queue_copy(run, bytes, target, source);
}

void Mover::queue_copy(const Run& run, std::size_t bytes, const Instance* target, const Instance* source) {
  const auto count = static_cast<std::size_t>(run.count);
  const bool is_one_block =
      count == 1 || (std::cmp_equal(run.source_stride, bytes) && std::cmp_equal(run.target_stride, bytes));
  queue_for(target != nullptr ? *target : *source)
      .copy(place_of(run.target, run.target_stride, target), place_of(run.source, run.source_stride, source),
            is_one_block ? count * bytes : bytes, is_one_block ? 1 : count);
}

DeviceQueue& Mover::queue_for(const Instance& instance) {
  if (unsettled_ == most_unsettled) settle();
  ++unsettled_;
  return work_.queue_on(*instance.device());
}

// Where the API has no command for it, one value is copied from the host, and then doubled on the device.
void Mover::fill(const Run& run, std::size_t bytes, const Instance& target) {
  const std::ptrdiff_t stride = run.target_stride;
  // The runs of one fill are all of the same length.
  if (filled_.source == run.source)
    return queue_copy({run.target, stride, filled_.target, stride, run.count}, bytes, &target, &target);
  if (queue_for(target).fill(place_of(run.target, stride, &target), {run.source, bytes},
                             static_cast<std::size_t>(run.count)))
    return;
  queue_copy({run.target, stride, run.source, 0, 1}, bytes, &target, nullptr);
  for (std::ptrdiff_t done = 1; done < run.count; done *= 2)
    queue_copy({run.target + done * stride, stride, run.target, stride, std::min(done, run.count - done)},
               bytes, &target, &target);
  filled_ = run;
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
  if (may_suspend_) {
    work_.wait();
  } else {
    work_.block();
  }
  unsettled_ = 0;
}

}  // namespace debrief::detail
