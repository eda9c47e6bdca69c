#include "delivery/recording.h"

#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>
#include <pthread.h>
#include <unistd.h>

#include <set>

#include "core/node.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

/// The recorder that is open, and the process that opened it: a forked child must not write for its parent.
struct Open {
  std::mutex mutex;
  Recorder* recorder = nullptr;
  std::atomic<pid_t> process{0};
};
constinit Open open_recorder;

}  // namespace

std::unique_ptr<Recording> Recording::prepare(const Config& config) {
  if (config.record.empty()) return nullptr;
  auto recording = std::make_unique<Recording>();
  if (!config.record_counters.empty()) recording->request_.add_counters(config.record_counters);
  for (const std::string& name : recording->request_.counter_events()) {
    if (find_counter_event(name).status == CountStatus::NO_SUCH_EVENT)
      throw UsageError(fmt::format("cannot record the counter {}: PAPI has no such event", in_quotes(name)));
  }
  static std::set<std::string> begun;  // A later runtime of this process goes on with its file.
  prepare_recording_file(config.record, config.record_append || begun.contains(config.record));
  begun.insert(config.record);
  return recording;
}

void Recording::start(Node& node) {
  const NodeInfo& own = node.nodes[node.id];
  const auto one_in = static_cast<std::uint64_t>(node.config.record_sample);
  const RecorderHost host{.job = node.job,
                          .node = node.id,
                          .nodes = static_cast<std::uint32_t>(node.job_size),
                          .processors = {own.processors.begin(), own.processors.end()},
                          .one_in = one_in,
                          .has_links = one_in == 1};
  const auto counts = [&threads = node.threads] {
    return RecorderOptions::Counts{threads.sum(&Tally::to_record), threads.ledger()};
  };
  try {
    recorder_.emplace(
        node.config.record,
        RecorderOptions{
            .append = true, .region_counters = node.config.record_counters, .host = host, .counts = counts});
  } catch (const UsageError& error) {
    return warn(error.what());  // The others are counting on this node by now.
  }
  writer_ = std::jthread([this](const std::stop_token& stop) { recorder_->serve(stop); });
  pthread_setname_np(writer_.native_handle(), "dbf-recorder");
  node.standing.add(request_.set_target(own.utility, callback), {.one_in = one_in});
  if (host.has_links) linking_ = &*recorder_;

  const std::lock_guard lock(open_recorder.mutex);
  open_recorder.recorder = &*recorder_;
  open_recorder.process = getpid();
  [[maybe_unused]] static const int registered = std::atexit(flush_at_exit);
}

void Recording::stop() {
  if (!recorder_) return;
  linking_ = nullptr;
  writer_ = {};
  recorder_->close();
  const std::lock_guard lock(open_recorder.mutex);
  open_recorder.recorder = nullptr;
}

void Recording::link_to_callback(EventId launched, const ThreadState& thread) {
  if (thread.activation != nullptr && thread.activation->subject.exists())
    link({.kind = EventLink::CALLBACK, .event = launched, .task = thread.activation->subject});
}

void Recording::flush_at_exit() {
  if (open_recorder.process != getpid()) return;
  const std::lock_guard lock(open_recorder.mutex);
  if (open_recorder.recorder != nullptr) open_recorder.recorder->flush();
}

}  // namespace debrief::detail
