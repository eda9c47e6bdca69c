// What the tests of the Realm headers share. They see nothing of the native API unless they include it.
#pragma once

#include <realm.h>

#include <condition_variable>
#include <deque>
#include <mutex>

#include "support/catch.h"
#include "support/output.h"

using namespace Realm;
using namespace Realm::ProfilingMeasurements;

/// Calls `Runtime::init` with these flags.
inline bool init_with(std::vector<std::string> flags) {
  flags.insert(flags.begin(), "program");
  std::vector<char*> words;
  words.reserve(flags.size());
  for (std::string& flag : flags) words.push_back(flag.data());
  int argc = static_cast<int>(words.size());
  char** argv = words.data();
  return Runtime().init(&argc, &argv);
}

inline std::vector<Processor> processors_of(Processor::Kind kind) {
  const Machine::ProcessorQuery query = Machine::ProcessorQuery(Machine::get_machine()).only_kind(kind);
  return {query.begin(), query.end()};
}

/// A running program, with a task that calls a closure and a response task that keeps its arguments.
class Client {
 public:
  enum : Processor::TaskFuncID { CALL = Processor::TASK_ID_FIRST_AVAILABLE, KEEP, FIRST_FREE };

  explicit Client(const std::vector<std::string>& flags = {"-ll:cpu", "2"}) {
    REQUIRE(init_with(flags));
    cpus = processors_of(Processor::LOC_PROC);
    memory = Machine::MemoryQuery(Machine::get_machine()).first();
    REQUIRE(runtime.register_task(CALL, call));
    Client* const self = this;
    cpus[0].register_task(KEEP, CodeDescriptor(keep), none, &self, sizeof(void*)).wait();
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { finish(); }

  int finish() const {
    runtime.shutdown();
    return runtime.wait_for_shutdown();
  }

  Event spawn(Processor processor, std::function<void()> body, const ProfilingRequestSet& requests = {},
              Event wait_on = Event::NO_EVENT, int priority = 0) {
    const std::lock_guard lock(bodies_mutex_);
    const void* kept = &bodies_.emplace_back(std::move(body));
    return processor.spawn(CALL, &kept, sizeof kept, requests, wait_on, priority);
  }

  template <class... Ts>
  ProfilingRequestSet requests() const {
    ProfilingRequestSet set;
    ProfilingRequest& request = set.add_request(cpus[0], KEEP);
    (request.add_measurement<Ts>(), ...);
    return set;
  }

  /// Blocks until there is another response. It is valid as long as the client.
  ProfilingResponse next() {
    std::unique_lock lock(mutex_);
    arrived_.wait(lock, [this] { return responses_.size() > taken_; });
    const ByteArray& bytes = responses_[taken_++];
    return {bytes.base(), bytes.size()};
  }
  /// Shuts down, and counts the responses that have not been taken.
  std::size_t leftovers() const {
    finish();
    return responses_.size() - taken_;
  }

  const Runtime runtime;
  const ProfilingRequestSet none;
  std::vector<Processor> cpus;
  Memory memory{};

 private:
  static void call(const void* args, size_t /*arglen*/, const void* /*data*/, size_t /*size*/,
                   Processor /*here*/) {
    (**static_cast<std::function<void()>* const*>(args))();
  }
  static void keep(const void* args, size_t arglen, const void* data, size_t /*size*/, Processor /*here*/) {
    Client& self = **static_cast<Client* const*>(data);
    const std::lock_guard lock(self.mutex_);
    self.responses_.emplace_back(args, arglen);
    self.arrived_.notify_one();
  }

  std::mutex bodies_mutex_;
  std::deque<std::function<void()>> bodies_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::deque<ByteArray> responses_;
  std::size_t taken_ = 0;
};

template <class T>
T measured(const ProfilingResponse& response) {
  T value;
  REQUIRE(response.get_measurement(value));
  return value;
}

inline bool is_poisoned(Event event) {
  bool poisoned = false;
  event.wait_faultaware(poisoned);
  return poisoned;
}

inline Event poisoned_event() {
  const UserEvent event = UserEvent::create_user_event();
  event.cancel();
  return event;
}
