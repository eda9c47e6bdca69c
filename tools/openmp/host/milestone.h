// The moments that tasks wait for, and the links that describe them in a recording.
//
// The OpenMP runtime does all the waiting. A milestone is read only after the runtime has said that it is
// reached, so the runtime's own synchronisation orders those reads after the writes.
#pragma once

#include <debrief/profiling/host/host.h>

#include <boost/container/small_vector.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

namespace debrief::openmp {

class Session;

template <class T>
using Ref = boost::intrusive_ptr<T>;

template <class T, class... Arguments>
Ref<T> make_ref(Arguments&&... arguments) {
  return Ref<T>(new T(std::forward<Arguments>(arguments)...));
}

/// One thread's supply of ids, and its way to record links.
class Linker {
 public:
  explicit Linker(Session& session) : session_(session) {}

  EventId new_id();
  /// Says that `join` follows `input`.
  void link(EventId join, EventId input);

  /// False while the thread works on a region that is not recorded.
  bool is_on = true;

 private:
  Session& session_;
  std::uint64_t next_id_ = 0;
  std::uint64_t ids_left_ = 0;
};

/// The completion of a task, or of several.
class Milestone : public boost::intrusive_ref_counter<Milestone> {
 public:
  explicit Milestone(EventId id = {}) : id_(id) {}
  Milestone(const Milestone&) = delete;
  Milestone& operator=(const Milestone&) = delete;
  virtual ~Milestone() = default;

  /// What names it in the recording. A task's can change until the task is complete.
  EventId id() const { return id_.load(std::memory_order_relaxed); }
  void set_id(EventId id) { id_.store(id, std::memory_order_relaxed); }
  /// Invalid until something has reached it.
  Timestamp time() const { return time_.load(std::memory_order_acquire); }
  bool is_reached() const { return time() != INVALID_TIMESTAMP; }
  /// Moves its time forward to `time`.
  void reach(Timestamp time);
  /// Call it before reading one that the runtime has waited for.
  virtual void gather(Linker& /*linker*/) {}

 private:
  std::atomic<EventId> id_;
  std::atomic<Timestamp> time_{INVALID_TIMESTAMP};
};

using Milestones = std::vector<Ref<Milestone>>;
using FewMilestones = boost::container::small_vector<Ref<Milestone>, 4>;

/// What several milestones come to.
struct Conjunction {
  EventId id{};    ///< It stands for all of them. None if none was reached.
  EventId last{};  ///< That of the latest.
  Timestamp time = INVALID_TIMESTAMP;
};

/// For milestones that the runtime has waited for. Those that were never reached are left out.
Conjunction conjoin(std::span<const Ref<Milestone>> milestones, Linker& linker);
inline Conjunction conjoin(const FewMilestones& milestones, Linker& linker) {
  return conjoin(std::span(milestones.data(), milestones.size()), linker);
}
/// Likewise for one, which may be null.
inline Conjunction only(const Milestone* milestone) {
  if (milestone == nullptr || !milestone->is_reached()) return {};
  return {milestone->id(), milestone->id(), milestone->time()};
}

/// Stands for a fixed set of milestones, so that many tasks can follow many with few links.
class MilestoneSet final : public Milestone {
 public:
  MilestoneSet(EventId id, Milestones members) : Milestone(id), members_(std::move(members)) {}

  void gather(Linker& linker) override;

 private:
  const Milestones members_;
  std::atomic<bool> is_linked_{false};
};

}  // namespace debrief::openmp
