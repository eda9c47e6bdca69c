#include <debrief/profiling/host/text.h>
#include <debrief/runtime/callback.h>
#include <fmt/format.h>

#include "base/profiler.h"
#include "node/node.h"
#include "node/process_end.h"

namespace debrief {

Callback::~Callback() {
  using namespace detail;
  Node* node = id_.exists() ? Node::find() : nullptr;
  CallbackRecord* record = node != nullptr ? node->delivery.callbacks.find(id_) : nullptr;
  if (record == nullptr) return;
  node->operations.standing.remove_all_for(id_);
  const CallbackActivation* running = CallbackActivation::of(Activation::current());
  // Neither the callback itself nor an exiting thread can wait for the queued responses. Drop them, since
  // what the callback captured may be about to be destroyed.
  if ((running != nullptr && &running->record == record) || is_left_behind()) {
    record->abandon();
    return;
  }
  const auto describe = [node, id = id_] {
    return fmt::format(
        "callback {} is going out of scope, and still waiting for its queued responses to be handled",
        in_quotes(node->delivery.callbacks.name_of(id).value_or(CallbackName()).text));
  };
  Operations& operations = node->operations;
  // A response that waits for device times counts as queued, since its operation has completed.
  if (operations.has_gpus)
    operations.waits.wait_until_told(
        [&](Waiter& waiter) { return operations.late_answers.subscribe(id_, waiter); }, describe);
  operations.waits.wait_until_told([record](Waiter& waiter) { return record->close(&waiter); }, describe);
}

}  // namespace debrief
