#include "host/host_recording.h"

#include <fmt/format.h>
#include <pthread.h>

#include <csignal>

namespace debrief::detail {
namespace {

/// A thread that starts while this exists takes no signals. A handler that called `exit` on the writer's
/// thread could not close the file.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all{};
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

constinit std::atomic<std::uint64_t> host_recordings{0};

}  // namespace

HostRecording::HostRecording(const RecordingSettings& settings, const HostDescription& description,
                             bool is_implicit)
    : serial_(++host_recordings) {
  RecorderOptions options{.append = settings.append,
                          .regions = !is_implicit,
                          .region_counters = settings.counters,
                          .host = {.job = description.job,
                                   .node = description.node,
                                   .nodes = description.nodes,
                                   .processors = description.processors,
                                   .one_in = settings.one_in,
                                   .has_links = settings.one_in == 1,
                                   .knows_dependencies = description.knows_dependencies,
                                   .start_time = Clock::now() - description.age.count()},
                          .counts = description.counts};
  if (!options.counts) options.counts = [this] { return own_counts(); };
  const auto correct_counts = [this, is_implicit](RecordedProcess& process) {
    process.passed_over = passed_over;
    if (is_implicit) process.region_faults = RegionTrace::implicit_faults();
  };
  recorder_ =
      RecorderCore::open({.query = {settings.path, true, description.spans_machines ? description.job : 0},
                          .options = std::move(options),
                          .correct_counts = correct_counts,
                          .expects_late_additions = true});
  start_writer();
}

HostRecording::~HostRecording() { close(); }

RecorderOptions::Counts HostRecording::own_counts() {
  RecorderOptions::Counts counts{.expected = expected};
  // A request is counted before its fate is, so reading it last keeps the outstanding ones from going
  // negative.
  for (const auto entry : {&Ledger::delivered, &Ledger::suppressed, &Ledger::dropped, &Ledger::requested})
    counts.ledger.*entry = ledger_entry(entry);
  return counts;
}

void HostRecording::start_writer() try {
  auto writer = std::make_unique<WriterThread>();
  std::packaged_task serve([](const std::stop_token& stop, const std::shared_ptr<RecorderCore>& recorder) {
    recorder->serve(stop);
  });
  writer->has_ended = serve.get_future();
  {
    const SignalsBlocked blocked;
    writer->thread = std::jthread(std::move(serve), recorder_);
  }
  pthread_setname_np(writer->thread.native_handle(), recorder_thread_name);
  writer_ = writer.release();
} catch (const std::exception& error) {
  try_to_warn(
      [&] { return fmt::format("the recorder has no thread, so the workers write: {}", error.what()); });
}

void HostRecording::close() {
  if (recorder_->is_inherited()) return;  // A forked child does not have the thread.
  recorder_->close();
  const std::unique_ptr<WriterThread> writer(writer_.exchange(nullptr));
  if (!writer) return;
  writer->thread.request_stop();
  if (writer->has_ended.wait_for(std::chrono::seconds(1)) != std::future_status::ready)
    writer->thread.detach();
}

}  // namespace debrief::detail
