#include "delivery/recording.h"

#include <debrief/profiling/counter_events.h>
#include <debrief/profiling/detail/text.h>
#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <csignal>

#include "core/node.h"
#include "operations/activation.h"

namespace debrief::detail {
namespace {

void serve_without_signals(const std::stop_token& stop, const std::shared_ptr<Recorder>& recorder) {
  sigset_t all{};
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);  // A handler that called `exit` here could not close the file.
  recorder->serve(stop);
}

}  // namespace

std::unique_ptr<Recording> Recording::prepare(const Config& config) {
  if (config.record.empty()) return nullptr;
  auto recording = std::make_unique<Recording>();
  if (!config.record_counters.empty()) recording->request_.add_counters(config.record_counters);
  for (const std::string& name : recording->request_.counter_events()) {
    if (find_counter_event(name).status == CountStatus::NO_SUCH_EVENT)
      throw UsageError(fmt::format("cannot record the counter {}: PAPI has no such event", in_quotes(name)));
  }
  check_recording_file(config.record);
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
  const auto is_elsewhere = [&](const NodeInfo& other) { return other.host != own.host; };
  try {
    recorder_ = std::make_shared<Recorder>(node.config.record,
                                           RecorderOptions{.append = node.config.record_append,
                                                           .region_counters = node.config.record_counters,
                                                           .host = host,
                                                           .counts = counts},
                                           RuntimeRecorder{std::ranges::any_of(node.nodes, is_elsewhere)});
  } catch (const UsageError& error) {
    return warn(error.what());  // The others are counting on this node by now.
  }
  try {
    std::packaged_task serve(serve_without_signals);
    writer_has_ended_ = serve.get_future();
    writer_ = std::jthread(std::move(serve), recorder_);
    pthread_setname_np(writer_.native_handle(), "dbf-recorder");
  } catch (const std::system_error& error) {
    warn(fmt::format("the recorder has no thread, so the workers write: {}", error.what()));
  }
  node.standing.add(request_.set_target(own.utility, callback), {.one_in = one_in});
  if (host.has_links) linking_ = recorder_.get();
}

void Recording::stop() {
  if (!recorder_) return;
  linking_ = nullptr;
  recorder_->close();
  if (is_stopped_.exchange(true) || !writer_.joinable()) return;
  writer_.request_stop();
  if (writer_has_ended_.wait_for(std::chrono::seconds(1)) == std::future_status::ready) {
    writer_.join();
  } else {
    writer_.detach();
  }
}

void Recording::link_to_callback(EventId launched, const ThreadState& thread) {
  if (thread.activation != nullptr && thread.activation->subject.exists())
    link({.kind = EventLink::CALLBACK, .event = launched, .task = thread.activation->subject});
}

}  // namespace debrief::detail
