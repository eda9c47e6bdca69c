// The stencil in Debrief. Each processor runs half the columns. The first also launches the tasks and runs
// the callbacks.
#include "batches.h"
#include "fan.h"
#include "stencil.h"

namespace {

using namespace debrief;

class StencilDriver {
 public:
  StencilDriver(Runtime& runtime, long /*count*/)
      : cpus_{runtime.cpu(0), runtime.cpu(1)},
        callback_(runtime.register_callback("check", [this](const ProfilingResponse& response) {
          batches_.account(
              check_fan(response, owner_of(response.user_data<Payload>().serial), batches_.start()));
        })) {}

  Result measure(std::string_view workload) {
    width_ = stencil_width(workload);
    return {smallest_efficient_task(width_, [this](Stencil& stencil) {
      batches_.nanoseconds_each(Stencil::size, Stencil::size, [&](long task) { launch(stencil, task); });
    })};
  }

 private:
  Processor owner_of(long task) const { return cpus_[task % width_ < width_ / 2 ? 0 : 1]; }

  void launch(Stencil& stencil, long task) {
    const auto [first, end] = stencil.inputs(task);
    const Event inputs = Event::merge(std::span(events_.begin() + first, events_.begin() + end));
    events_[static_cast<std::size_t>(task)] =
        owner_of(task).spawn("cell", [&stencil, task] { stencil.run(task); },
                             {.requests = fan_requests(cpus_[0], callback_, task), .after = inputs});
  }

  const std::array<Processor, Stencil::threads> cpus_;
  long width_ = 0;
  std::vector<Event> events_{Stencil::size};
  Batches batches_;
  const Callback callback_;
};

}  // namespace

Result measure_stencil(std::string_view workload, long count, int utility_processors) {
  return drive<StencilDriver>(workload, count, utility_processors);
}
