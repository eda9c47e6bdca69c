#include "delivery/callbacks.h"

#include <debrief/profiling/detail/text.h>
#include <debrief/runtime/callback.h>
#include <fmt/format.h>

#include "events/propagation.h"
#include "operations/activation.h"
#include "operations/wait.h"

namespace debrief {
namespace detail {

bool CallbackRecord::accept() { return (accepted_.fetch_add(1) & closed_flag) == 0; }

void CallbackRecord::call(const ProfilingResponse& response, ThreadState& thread) const {
  try {
    function_(response);
  } catch (...) {
    thread.node.log.warn(Log::FAILED_CALLBACK, [this] {
      return fmt::format("callback {} threw {}", in_quotes(name_), in_quotes(describe_current_exception()));
    });
  }
}

void CallbackRecord::turn_away(ThreadState& thread) const {
  thread.node.log.warn(Log::DROPPED_RESPONSE, [this] {
    return fmt::format(
        "a response was dropped because callback {} has been retired; drain the runtime first, or shut it "
        "down if instances are left or there are other nodes",
        in_quotes(name_));
  });
}

void CallbackRecord::abandon() {
  abandoned_ = true;
  close(nullptr);
}

void CallbackRecord::finish(ThreadState& thread) {
  if (balance_.fetch_sub(1) != 1) return;
  function_ = nullptr;
  if (closer_ == nullptr) return;
  Propagation propagation(thread, {});
  closer_->fired(false, propagation);
}

bool CallbackRecord::close(Waiter* waiter) {
  const std::uint64_t accepted = accepted_.fetch_or(closed_flag);
  if ((accepted & closed_flag) != 0) return false;
  closer_ =
      waiter;  // Read by whoever brings the balance down to zero, which cannot happen before the next line.
  if ((balance_ += static_cast<std::int64_t>(accepted)) != 0) return true;
  function_ = nullptr;
  return false;
}

std::uint64_t CallbackRecord::backlog() const {
  const std::int64_t balance = balance_.load();
  const std::uint64_t accepted = accepted_.load();
  const std::int64_t unclosed = (accepted & closed_flag) == 0 ? static_cast<std::int64_t>(accepted) : 0;
  return static_cast<std::uint64_t>(std::max<std::int64_t>(balance + unclosed, 0));
}

CallbackId Callbacks::add(std::string_view name, CallbackRecord::Function function) {
  check_data_size("a callback's name", name.size());
  if (!function) throw UsageError(fmt::format("callback {} has no function", in_quotes(name)));
  return {records_.add(std::string(name), name, std::move(function))};
}

void Callbacks::retire_all() {
  records_.for_each([](CallbackRecord& record) { record.close(nullptr); });
}

std::vector<std::string> Callbacks::describe_backlogs(std::size_t limit) const {
  std::vector<std::string> sentences;
  records_.for_each([&](const CallbackRecord& record) {
    const std::uint64_t backlog = record.backlog();
    if (backlog == 0 || sentences.size() == limit) return;
    sentences.push_back(fmt::format("callback {} has {} response{} to handle", in_quotes(record.name()),
                                    backlog, backlog == 1 ? "" : "s"));
  });
  return sentences;
}

void Callbacks::throw_unknown(CallbackId id) {
  throw UsageError(
      fmt::format("a request names callback {}, which was not registered with this runtime", id.id));
}

}  // namespace detail

Callback::~Callback() {
  using namespace detail;
  Node* node = id_.exists() ? Node::find() : nullptr;
  CallbackRecord* record = node != nullptr ? node->callbacks.find(id_) : nullptr;
  if (record == nullptr) return;
  node->standing.remove_all_for(id_);
  const Activation* activation = Activation::current();
  if (activation != nullptr && activation->callback == record) {
    record->abandon();  // It cannot wait for itself, and what it captured may be about to go.
  } else {
    wait_until_told(
        [record](Waiter& waiter) { return record->close(&waiter); },
        [record] {
          warn(fmt::format(
              "callback {} is going out of scope, and still waiting for its queued responses to be handled",
              in_quotes(record->name())));
        });
  }
}

}  // namespace debrief
