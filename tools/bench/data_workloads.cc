// The workloads of instances and transfers.
#include <cstring>

#include "batches.h"

namespace {

using namespace debrief;
using namespace debrief::ProfilingMeasurements;

constexpr Coordinate page_values = 512;

class DataDriver {
 public:
  DataDriver(Runtime& runtime, long count)
      : count_(count),
        home_(runtime.cpu(0)),
        memory_(runtime.memory()),
        on_instance_(runtime.register_callback(
            "check instance", [this](const ProfilingResponse& response) { check_instance(response); })),
        on_copy_(runtime.register_callback(
            "check copy", [this](const ProfilingResponse& response) { check_copy(response); })) {}

  Result measure(std::string_view workload) {
    if (workload == "bulk") return bulk();
    return {workload == "copy" ? copy() : instance()};
  }

 private:
  RegionInstance create(Coordinate values, const LaunchOptions& options = {}) const {
    return memory_.create_instance("values", {Rect::of_size(values), {Field::of<long>(0)}}, options);
  }

  void check_instance(const ProfilingResponse& response) {
    const auto timeline = response.get<InstanceTimeline>();
    const auto usage = response.get<InstanceMemoryUsage>();
    require(timeline && timeline->lifetime(), "an instance's whole timeline");
    require(usage && usage->bytes == 4096 && usage->memory == memory_, "an instance's size and memory");
    batches_.account(response.user_data<Payload>());
  }

  void check_copy(const ProfilingResponse& response) {
    const auto timeline = response.get<OperationTimeline>();
    const auto usage = response.get<OperationMemoryUsage>();
    const auto info = response.get<OperationCopyInfo>();
    require(timeline && timeline->is_valid(), "a copy's whole timeline");
    require(usage && usage->size == 4096 && usage->target == memory_, "a copy's size and memory");
    require(info && info->inst_info.size() == 1 && info->inst_info[0].bytes == 4096, "a copy's one entry");
    batches_.account(response.user_data<Payload>());
  }

  double instance() {
    return batches_.nanoseconds_each(count_, window, [&](long serial) {
      ProfilingRequestSet requests;
      requests.add_request(home_, on_instance_)
          .add_measurement<InstanceTimeline, InstanceMemoryUsage>()
          .add_user_data(Payload::of(serial));
      const RegionInstance page = create(page_values, {.requests = requests});
      page.destroy(page.ready());
    });
  }

  double copy() {
    const RegionInstance source = create(page_values);
    const RegionInstance target = create(page_values);
    AffineAccessor<long>(source, 0)[page_values - 1] = count_;
    const double time = batches_.nanoseconds_each(count_, window, [&](long serial) {
      ProfilingRequestSet requests;
      requests.add_request(home_, on_copy_)
          .add_measurement<OperationTimeline, OperationMemoryUsage, OperationCopyInfo>()
          .add_user_data(Payload::of(serial));
      Transfer(Rect::of_size(page_values))
          .copy({source, 0}, {target, 0})
          .launch("page", {.requests = requests});
    });
    require(AffineAccessor<long>(target, 0)[page_values - 1] == count_, "the data to arrive");
    return time;
  }

  /// Compares a transfer with `memcpy`, between the same two instances.
  Result bulk() {
    constexpr Coordinate values = bulk_bytes / sizeof(long);
    const RegionInstance source = create(values);
    const RegionInstance target = create(values);
    Transfer(Rect::of_size(values)).fill({source, 0}, 1L).launch("touch").wait();
    const AffineAccessor<long> from(source, 0);
    const AffineAccessor<long> to(target, 0);
    const auto timed = [&](auto&& copy_all) {
      ++from[values - 1];
      const double time = nanoseconds_each(1, copy_all);
      require(to[values - 1] == from[values - 1], "the data to arrive");
      return time;
    };
    const auto transfer = [&] {
      Transfer(Rect::of_size(values)).copy({source, 0}, {target, 0}).launch("bulk").wait();
    };
    const auto plain = [&] { std::memcpy(&to[0], &from[0], bulk_bytes); };
    return compare(
        count_, [&] { return timed(transfer); }, [&] { return timed(plain); });
  }

  const long count_;
  const Processor home_;
  const Memory memory_;
  Batches batches_;
  const Callback on_instance_;
  const Callback on_copy_;
};

}  // namespace

Result measure_data(std::string_view workload, long count, int utility_processors) {
  return drive<DataDriver>(workload, count, utility_processors);
}
