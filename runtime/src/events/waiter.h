#pragma once

#include <debrief/profiling/ids.h>

namespace debrief::detail {

class Propagation;

/// Something that wants to know when an event fires. It waits for one event at a time.
class Waiter {
 public:
  /// Called once, with no lock held, on the thread that fired the event. The waiter may destroy itself. It
  /// must fire any further event through `propagation`, so that long chains do not recurse.
  virtual void fired(bool poisoned, Propagation& propagation) = 0;
  /// Whether this waiter is a *relay*, which only forwards the result to another event. Relays are notified
  /// before any work is released. Otherwise that work could finish first, and the wrong operation would be
  /// reported as the last input of a merge.
  virtual bool is_relay() const { return false; }

  /// The event of this node that cannot trigger until this waiter has been told, if there is one. Called with
  /// the awaited event locked.
  virtual EventId holds_up() const { return {}; }

 protected:
  ~Waiter() = default;

 private:
  friend class WaiterList;
  Waiter* previous_ = nullptr;  // Null unless the waiter is in a list.
  Waiter* next_ = nullptr;
};

/// A circular list of waiters, with the relays first and the others in order of arrival.
class WaiterList {
 public:
  bool empty() const { return first_ == nullptr; }

  void push(Waiter& waiter) {
    waiter.previous_ = waiter.next_ = &waiter;
    WaiterList single;
    single.first_ = &waiter;
    append(single);
    if (waiter.is_relay()) first_ = &waiter;
  }

  /// Removes the relays, and returns them.
  WaiterList take_relays() {
    WaiterList relays;
    while (!empty() && first_->is_relay()) relays.push(pop());
    return relays;
  }

  /// Takes over the waiters of `other`.
  void append(WaiterList other) {
    if (other.empty()) return;
    if (empty()) {
      first_ = other.first_;
      return;
    }
    Waiter* last = first_->previous_;
    Waiter* other_last = other.first_->previous_;
    link(*last, *other.first_);
    link(*other_last, *first_);
  }

  /// Returns false if the waiter is in no list. Otherwise it must be in this one.
  bool remove(Waiter& waiter) {
    if (waiter.previous_ == nullptr) return false;
    link(*waiter.previous_, *waiter.next_);
    if (first_ == &waiter) first_ = waiter.next_ == &waiter ? nullptr : waiter.next_;
    waiter.previous_ = nullptr;
    return true;
  }

  template <class Function>
  void for_each(Function&& function) const {
    for (const Waiter* waiter = first_; waiter != nullptr;
         waiter = waiter->next_ == first_ ? nullptr : waiter->next_)
      function(*waiter);
  }

  Waiter& pop() {
    Waiter& waiter = *first_;
    remove(waiter);
    return waiter;
  }

 private:
  static void link(Waiter& earlier, Waiter& later) {
    earlier.next_ = &later;
    later.previous_ = &earlier;
  }

  Waiter* first_ = nullptr;
};

}  // namespace debrief::detail
