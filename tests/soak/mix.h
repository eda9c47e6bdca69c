// A seeded random graph of everything that a program can launch.
#pragma once

#include <random>

#include "soak/book.h"

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  template <class List>
  auto pick(const List& list) {
    return list[below(list.size())];
  }

 private:
  std::mt19937_64 random_;
};

/// Every node of a job makes one, and launches onto all of them. Its members are for one thread.
class Mix {
 public:
  /// The requests that were made, and the calls of this node's callbacks.
  struct Counts {
    std::atomic<std::uint64_t> operations{0};
    std::atomic<std::uint64_t> requested{0};
    std::atomic<std::uint64_t> silent{0};
    std::atomic<std::uint64_t> calls{0};
  };

  Mix(debrief::Runtime& runtime, std::uint64_t seed);

  /// Adds a few entries to the book. Throws `UsageError` once shutdown has begun.
  void launch_some();
  /// Triggers the user events that are left, so that everything can end.
  void release_all();
  /// For when everything has ended.
  void destroy_barriers();

  Book book;
  Counts counts;

 private:
  enum class Deed : std::uint64_t { NOTHING, SPIN, WAIT, OUTLAST, COMPLETE_AFTER, THROW, FAULT };
  struct Order {
    Deed deed;
    debrief::Event event;
    double proof;
  };
  struct Sweep {
    debrief::RegionInstance instance;
    std::int64_t base;
  };
  struct Trigger {
    debrief::UserEvent event;
    debrief::Event after;
  };

  static void obey(const Order& order);
  static void add_indices(const Sweep& sweep);
  static void verify(const Sweep& sweep);
  void answer(const debrief::ProfilingResponse& response);
  debrief::Subgraph<bool> make_diamond();

  debrief::Processor any_processor(const debrief::NodeInfo& node);
  const debrief::NodeInfo& any_node();
  const Entry* earlier();
  debrief::ProfilingRequestSet requests_for(Entry& entry, bool is_instance = false);
  /// `call(const LaunchOptions&)` returns the event.
  template <class Call>
  Entry& launch(Entry& entry, const Entry* precondition, bool is_instance, Call&& call);
  template <class Call>
  Entry& launch_operation(const Entry* precondition, Call&& call);
  void count(const debrief::ProfilingRequestSet& requests);
  Entry& merge(std::vector<const Entry*> inputs, bool ignores_faults);

  void launch_task();
  void launch_parent();
  void launch_pipeline();
  void launch_diamond();
  void make_phases();
  void make_user_event();
  void trigger_one();
  void cancel_one();

  debrief::Runtime& runtime_;
  Dice dice_;
  const debrief::Event never_ = debrief::UserEvent::create();
  const debrief::RegisteredTask<Order> obey_;
  const debrief::RegisteredTask<Sweep> add_indices_;
  const debrief::RegisteredTask<Sweep> verify_;
  const debrief::Callback note_;
  const debrief::Callback tally_;
  const debrief::Subgraph<bool> diamond_;
  std::vector<Entry*> launched_;
  std::vector<Trigger> triggers_;
  std::vector<debrief::Barrier> barriers_;
};
