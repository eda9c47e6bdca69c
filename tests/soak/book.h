// What a round of the soak has launched, what must become of it, and what its callbacks heard.
#pragma once

#include <debrief/debrief.h>

/// Ends the process unless `holds`. Any thread may call it.
void require(bool holds, std::string_view what);

/// The launcher writes an entry, and a callback then only its `Answer`.
struct Entry {
  struct Answer {
    std::atomic<int> count{0};
    bool has_succeeded = false;
    bool was_waiting = false;  ///< For room.
    int error_code = 0;
    debrief::EventId finish_event;
    debrief::ProfilingMeasurements::OperationTimeline timeline;
    std::optional<double> proof;
  };

  bool is_poisoned() const { return event.state() == debrief::EventState::POISONED; }

  std::size_t position = 0;
  bool is_launched = false;
  debrief::Event event;
  const Entry* precondition = nullptr;
  std::vector<const Entry*> inputs;  ///< The others whose poison it takes.
  std::optional<int> error_code;     ///< That with which its body fails.
  bool may_lack_room = false;
  bool is_cancellable = false;
  bool was_cancelled = false;
  std::optional<double> proof;  ///< The number that its body reports if its data is right.
  bool is_asked = false;
  bool is_operation = false;  ///< A task or a transfer, whose timeline is whole if it succeeds.
  Answer answer;
};

class Book {
 public:
  static constexpr std::size_t capacity = 2048;

  /// For the launching thread. An entry lasts until `close`.
  Entry& add();
  std::span<Entry> entries() { return std::span(entries_).first(size_); }

  /// Any thread may call this, with a response whose payload is an entry's position.
  void note(const debrief::ProfilingResponse& response);

  struct Outcome {
    std::uint64_t unanswered = 0;
    std::uint64_t poisoned = 0;
  };
  /// Checks and forgets the entries, which must all have ended. If shutdown has cut the round short, any of
  /// them may have failed.
  Outcome close(debrief::NodeId node, bool was_cut_short);

 private:
  std::vector<Entry> entries_{capacity};
  std::size_t size_ = 0;
};
