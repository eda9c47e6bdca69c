#pragma once

#include <memory>
#include <optional>
#include <unordered_set>

#include "gpu/trace.h"

namespace debrief::detail::cu {

/// Gathers CUPTI's records of the kernels, copies and fills that one operation's calls have started. A record
/// names its call by a correlation id. Thread-safe.
///
/// CUPTI returns a buffer of records only when all the work in it has ended, including that of other
/// operations. So the records can arrive long after the operation has completed.
class Records final : public LateRecords {
 public:
  /// Returns null if CUPTI gives no records. The first such call prints the reason to stderr.
  static std::shared_ptr<Records> open();
  Records();
  ~Records() override;

  /// Call it before the call runs. `has_one_record` is false if its records cannot be counted, as for a
  /// graph.
  void expect(std::uint32_t correlation, bool has_one_record);
  /// Says that all the work so far has ended.
  void note_idle();
  /// Says that there will be no more calls. Returns whether there were any.
  bool close();

  void request_all(Duration waited) override;
  bool have_arrived() override;
  void improve(DeviceTrace& bound) override;

 private:
  friend struct RecordInbox;

  void set_busy(bool is_busy);
  bool is_complete();

  // The inbox's mutex guards all of these.
  DeviceTrace trace_;
  std::unordered_set<std::uint32_t> awaited_;  // The calls that may have records to come.
  bool has_calls_ = false;
  bool is_busy_ = false;
  std::uint64_t losses_before_ = 0;
  std::uint64_t flushes_before_close_ = 0;
  // Its records are in buffers that were open at some time between these two counts of lent buffers.
  std::uint64_t buffers_at_open_ = 0;
  std::optional<std::uint64_t> buffers_after_close_;
};

}  // namespace debrief::detail::cu
