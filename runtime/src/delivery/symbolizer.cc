#include "delivery/symbolizer.h"

#include <debrief/profiling/detail/amend.h>
#include <debrief/profiling/detail/text.h>
#include <debrief/runtime/detail/symbols.h>

#include "core/node.h"
#include "scheduler/chore.h"

namespace debrief::detail {
namespace {

using namespace ProfilingMeasurements;

bool is_throwing_machinery(std::string_view symbol) {
  return symbol.starts_with("__cxa_throw") || symbol.starts_with("__cxa_rethrow") ||
         symbol.starts_with("std::rethrow_exception") || symbol.starts_with("__interceptor___cxa_");
}

}  // namespace

class Symbolizer::Errand final : public Job {
 public:
  Errand(Symbolizer& symbolizer, const Address& address, const ProfilingResponse& response,
         std::size_t charged_bytes)
      : Job(rank_to_start(address.priority)),
        symbolizer_(symbolizer),
        address_(address),
        response_(response),
        charged_bytes_(charged_bytes) {}

  void run(ThreadState& thread) noexcept override {
    const std::unique_ptr<Errand> self(this);
    const std::vector<std::byte> named = symbolizer_.with_names(response_);
    thread.courier.discharge(*thread.worker, charged_bytes_);
    const auto status = response_.get<OperationStatus>();
    const std::optional<OperationStatus> failure = status ? status : response_.get<OperationAbnormalStatus>();
    if (!thread.courier.enqueue(address_, named) && failure) {
      // The task took its failure to have been reported.
      thread.node.log.warn(Log::FAILED_OPERATION,
                           [&] { return "a task whose response was dropped " + printed(*failure); });
    }
    thread.tally.ended.add();
  }

 private:
  Symbolizer& symbolizer_;
  const Address address_;
  const OwnedProfilingResponse response_;
  const std::size_t charged_bytes_;
};

void Symbolizer::forward(const Address& address, ByteSpan response, std::size_t charged_bytes,
                         ThreadState& sender) {
  Worker& service = sender.node.processors.service_worker();
  sender.tally.begun.add();
  service.post(
      *std::make_unique<Errand>(*this, address, ProfilingResponse(response, Trusted()), charged_bytes)
           .release(),
      sender);
}

void Symbolizer::forward_abroad(const ProfilingRequest& request, ByteSpan response, ThreadState& sender) {
  post_chore(sender.node.processors.service_worker(), sender,
             [this, request, kept = OwnedProfilingResponse(ProfilingResponse(response, Trusted()))](
                 ThreadState& thread) { thread.courier.pass_on(request, with_names(kept)); });
}

std::vector<std::byte> Symbolizer::with_names(const ProfilingResponse& response) {
  return with_backtrace(response,
                        symbolize(response.get<OperationBacktrace>().value_or(OperationBacktrace()).pcs));
}

OperationBacktrace Symbolizer::symbolize(const std::vector<std::uintptr_t>& pcs) {
  OperationBacktrace backtrace;
  for (const std::uintptr_t pc : pcs) {
    const auto [entry, is_new] = known_.try_emplace(pc);
    if (is_new) entry->second = symbol_of_return_address(pc);
    if (is_throwing_machinery(entry->second)) {
      backtrace = {};
    } else {
      backtrace.pcs.push_back(pc);
      backtrace.symbols.push_back(entry->second);
    }
  }
  return backtrace;
}

}  // namespace debrief::detail
