#include "host/implicit_recording.h"

#include <debrief/profiling/mutex.h>
#include <pthread.h>

#include <algorithm>

#include "host/host_recording.h"
#include "process_state.h"
#include "recording/file_names.h"
#include "recording/run.h"
#include "regions/trace.h"

namespace debrief::detail {
namespace {

enum class ImplicitStage {
  UNDECIDED,  // Nothing has needed to look at the environment.
  WANTED,     // It names a file, which has not been opened.
  OPEN,
  OFF,
};

constinit Mutex implicit_mutex;  // Held to change the stage. A thread may take it under its tree's lock.
constinit std::atomic<ImplicitStage> implicit_stage{ImplicitStage::UNDECIDED};
constinit std::atomic<RegionTrace*> implicit_trace{nullptr};
constinit std::atomic<bool> opens_with_first_region{true};
constinit std::atomic<int> own_recorders_on_file{0};

[[maybe_unused]] const int implicit_fork_handler = pthread_atfork(nullptr, nullptr, [] {
  std::construct_at(&implicit_mutex);  // Another thread may have held it.
  if (implicit_stage != ImplicitStage::UNDECIDED) implicit_stage = ImplicitStage::OFF;
});

/// It runs after the destructors of statics, which may still have regions, and before recorders are closed.
[[gnu::destructor(102)]] void close_implicit_recording() { ImplicitRecording::close(); }

}  // namespace

struct ImplicitRecording::Hosts {
  Host idle{Host::Implicit()};
  Host recording{Host::Implicit()};
};

void ImplicitRecording::look_at_environment() {
  if (implicit_stage.load(std::memory_order_acquire) != ImplicitStage::UNDECIDED) return;
  const MutexLock lock(implicit_mutex);
  if (implicit_stage != ImplicitStage::UNDECIDED) return;
  const auto add_event = [](const RegionEvent& event) {
    if (Host* host = opened()) host->recording_->recorder().add(event);
  };
  try {
    const RecordingSettings settings = RecordingSettings::from_environment();
    if (!settings.path.empty())
      implicit_trace =
          std::make_unique<RegionTrace>(add_event, settings.counters, RegionTrace::IMPLICIT).release();
  } catch (const std::exception& error) {
    warn(error.what());
  }
  implicit_stage = implicit_trace != nullptr ? ImplicitStage::WANTED : ImplicitStage::OFF;
}

Host* ImplicitRecording::opened() {
  if (implicit_stage.load(std::memory_order_acquire) == ImplicitStage::OFF) return nullptr;
  Host& host = process_singleton<Hosts>().recording;
  if (implicit_stage.load(std::memory_order_acquire) == ImplicitStage::OPEN) return &host;
  const MutexLock lock(implicit_mutex);
  if (implicit_stage == ImplicitStage::WANTED) {
    try {
      host.configure(RecordingSettings::from_environment());
      // The job marks it as the process's side recorder. Each callable says whether its dependencies are
      // known.
      host.open({.job = own_identity()}, true);
    } catch (const std::exception& error) {
      warn(error.what());
    }
    implicit_stage = host.is_recording() ? ImplicitStage::OPEN : ImplicitStage::OFF;
    if (!host.is_recording()) RegionTrace::stop_implicit();
  }
  return implicit_stage == ImplicitStage::OPEN ? &host : nullptr;
}

// Opening before the region begins keeps the time that it takes out of the program's figures.
void ImplicitRecording::attach_to_regions() {
  look_at_environment();
  if (opens_with_first_region) opened();
}

Host& ImplicitRecording::host_for(const ProfilingRequestSet& requests) {
  look_at_environment();
  const bool is_recorded_by_program = own_recorders_on_file.load(std::memory_order_relaxed) != 0 &&
                                      std::ranges::any_of(requests, &ProfilingRequest::is_for_recorder);
  Host* const host = is_recorded_by_program ? nullptr : opened();
  return host != nullptr ? *host : process_singleton<Hosts>().idle;
}

bool ImplicitRecording::goes_to(const std::string& path) try {
  const std::string named = RecordingSettings::from_environment().path;
  return !path.empty() && !named.empty() && follow_links(path) == follow_links(named);
} catch (const std::exception&) {
  return false;  // Then nothing is recorded implicitly either.
}

void ImplicitRecording::open_only_when_needed() { opens_with_first_region = false; }

void ImplicitRecording::cancel_unless_open() {
  const MutexLock lock(implicit_mutex);
  if (implicit_stage == ImplicitStage::OPEN) return;
  implicit_stage = ImplicitStage::OFF;
  RegionTrace::stop_implicit();
}

void ImplicitRecording::count_own_recorders(int change) { own_recorders_on_file += change; }

void ImplicitRecording::close() {
  if (implicit_stage == ImplicitStage::OFF || RecorderCore::is_in_use_on_this_thread()) return;
  // First, as it sends the calls that are still open, and those may be what opens the file.
  const std::unique_ptr<RegionTrace> trace(implicit_trace.load());
  if (trace) trace->end();
  if (trace && RegionTrace::implicit_faults() != RegionFaults()) opened();  // No loss goes unreported.
  if (implicit_stage.exchange(ImplicitStage::OFF) == ImplicitStage::OPEN)
    process_singleton<Hosts>().recording.close();
}

}  // namespace debrief::detail
