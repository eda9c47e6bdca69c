// What Debrief's workloads share. The driver and the callback run on the first CPU processor.
#pragma once

#include <debrief/debrief.h>

#include <algorithm>

#include "workloads.h"

/// Times operations until their callbacks have run, and checks that each ran once.
class Batches {
 public:
  /// Calls `launch(serial)` `count` times in batches of `width`, and waits for the callbacks after each
  /// batch.
  template <class Launch>
  double nanoseconds_each(long count, long width, Launch&& launch) {
    serial_sum_ = 0;
    const double time = ::nanoseconds_each(count, [&] {
      for (long first = 0; first < count; first += width) {
        const long size = std::min(width, count - first);
        unanswered_ = size;
        answered_ = debrief::UserEvent::create();
        start_ = debrief::Clock::now();
        for (long serial = first; serial < first + size; ++serial) launch(serial);
        answered_.wait();
      }
    });
    require(serial_sum_ == count * (count - 1) / 2, "each response to arrive once");
    return time;
  }

  /// Counts one response. The callback must call this last, since it can end the batch.
  void account(Payload payload) {
    require(payload.complement == ~payload.serial, "the payload that was sent");
    serial_sum_ += payload.serial;
    if (--unanswered_ == 0) answered_.trigger();
  }

  /// When the present batch began.
  debrief::Timestamp start() const { return start_; }

 private:
  long unanswered_ = 0;
  long serial_sum_ = 0;
  debrief::Timestamp start_ = 0;
  debrief::UserEvent answered_;
};

/// Runs `Driver(runtime, count).measure(workload)` in a task.
template <class Driver>
Result drive(std::string_view workload, long count, int utility_processors) {
  debrief::Runtime runtime({.cpus = 2, .utility = utility_processors});
  Driver driver(runtime, count);
  return runtime.cpu(0).spawn("driver", [&] { return driver.measure(workload); }).get();
}
