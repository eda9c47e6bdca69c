#pragma once

#include <debrief/profiling/ids.h>

#include <map>
#include <mutex>
#include <string>

namespace debrief::detail {

/// The events that were poisoned, in order of id and stored as the gaps between them. The generations of a
/// slot and the phases of a barrier have neighbouring ids, so an entry usually costs 2 bytes, and never more
/// than 32. Equal gaps are only counted, so those of a steady service cost nothing. Thread-safe.
class PoisonSet {
 public:
  void insert(EventId event);
  bool contains(EventId event) const;

 private:
  mutable std::mutex mutex_;
  /// By the id from which its first gap counts, each block has the encoded gaps as far as the next block's.
  std::map<std::uint64_t, std::string> blocks_{{0, {}}};
};

}  // namespace debrief::detail
