#include "cluster/held.h"

#include "core/thread_state.h"

namespace debrief::detail {

void Held::hold(std::function<bool()> is_ready, std::function<void(ThreadState&)> release) {
  // Counted first: either a registration's review sees that, or this sees the registration.
  ++count_;
  if (const std::lock_guard lock(mutex_); !is_ready()) {
    items_.push_back({std::move(is_ready), std::move(release), deadline_after(patience_)});
    return;
  }
  release(Caller().thread());
  --count_;
}

void Held::review(bool gives_up) {
  if (is_empty()) return;
  std::list<Item> due;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = items_.begin(); next != items_.end();) {
      const auto item = next++;
      if (gives_up || has_passed(item->deadline) || item->is_ready()) due.splice(due.end(), items_, item);
    }
  }
  if (due.empty()) return;
  const Caller caller;
  for (const Item& item : due) item.release(caller.thread());
  count_ -= due.size();
}

}  // namespace debrief::detail
