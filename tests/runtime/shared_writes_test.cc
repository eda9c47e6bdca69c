// Counts the atomic read-modify-writes and locks that an operation costs, by address. Two cores cannot show
// how a design scales, but a word that every operation writes would be a large machine's bottleneck.
//
// Clang's ThreadSanitizer turns each such instruction into a call, which the linker sends through this file.
#include <pthread.h>

#include <unordered_map>

#include "support/harness.h"

namespace {

// Each thread appends to a log of its own, so counting adds no synchronisation.
using WriteLog = std::vector<const volatile void*>;
constinit thread_local WriteLog* log_of_thread = nullptr;

void note_write(const volatile void* address) {
  if (log_of_thread != nullptr && log_of_thread->size() < log_of_thread->capacity())
    log_of_thread->push_back(address);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming): the
// linker's names.
#define WRAP_UPDATE(bits, call)                                                                              \
  extern "C" std::uint##bits##_t __real___tsan_atomic##bits##_##call(volatile void*, std::uint##bits##_t,    \
                                                                     int);                                   \
  extern "C" std::uint##bits##_t __wrap___tsan_atomic##bits##_##call(volatile void* address,                 \
                                                                     std::uint##bits##_t value, int order) { \
    note_write(address);                                                                                     \
    return __real___tsan_atomic##bits##_##call(address, value, order);                                       \
  }
#define WRAP_ALL(bits)                                                                            \
  WRAP_UPDATE(bits, exchange)                                                                     \
  WRAP_UPDATE(bits, fetch_add)                                                                    \
  WRAP_UPDATE(bits, fetch_sub)                                                                    \
  WRAP_UPDATE(bits, fetch_or)                                                                     \
  extern "C" std::uint##bits##_t __real___tsan_atomic##bits##_compare_exchange_val(               \
      volatile void*, std::uint##bits##_t, std::uint##bits##_t, int, int);                        \
  extern "C" std::uint##bits##_t __wrap___tsan_atomic##bits##_compare_exchange_val(               \
      volatile void* address, std::uint##bits##_t expected, std::uint##bits##_t value, int order, \
      int failure_order) {                                                                        \
    note_write(address);                                                                          \
    return __real___tsan_atomic##bits##_compare_exchange_val(address, expected, value, order,     \
                                                             failure_order);                      \
  }
WRAP_ALL(8)
WRAP_ALL(32)
WRAP_ALL(64)

extern "C" int __real_pthread_mutex_lock(pthread_mutex_t* mutex);
extern "C" int __wrap_pthread_mutex_lock(pthread_mutex_t* mutex) {
  note_write(mutex);
  return __real_pthread_mutex_lock(mutex);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace {

constexpr int operations = 32 * 400;

struct Writes {
  double in_all;       // For each operation.
  double in_launches;  // For each operation.
  double to_hottest;   // For each operation, to the one address that several threads write most.
};

/// Has each CPU processor call `launch(itself)` for its share of the operations, while `receivers` are busy.
Writes count_writes(Runtime& runtime, const std::vector<Processor>& receivers,
                    const std::function<void(Processor)>& launch) {
  const std::vector<Processor> producers = runtime.processors(ProcessorKind::CPU);
  std::vector<Processor> all = producers;
  all.insert(all.end(), receivers.begin(), receivers.end());
  std::vector<WriteLog> logs(all.size());
  const auto set_logging = [&](bool is_on) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      logs[i].reserve(std::size_t{16} * operations);
      all[i].spawn("switch", [log = is_on ? &logs[i] : nullptr] { log_of_thread = log; }).wait();
    }
  };
  std::vector<std::size_t> in_launches(producers.size());
  set_logging(true);
  {
    std::deque<Hold> holds(receivers.begin(), receivers.end());
    for (const Processor producer : producers) {
      producer.spawn("launcher", [&, producer] {
        const std::size_t before = log_of_thread->size();
        for (std::size_t i = 0; i < operations / producers.size(); ++i) launch(producer);
        in_launches.at(producer.index()) = log_of_thread->size() - before;
      });
    }
    for (int round = 0; round < 2; ++round) std::ranges::for_each(producers, settle);
  }
  runtime.drain();
  set_logging(false);

  struct Word {
    int writes = 0;
    const WriteLog* first_writer = nullptr;
    bool is_shared = false;
  };
  std::unordered_map<const volatile void*, Word> words;
  Writes writes{};
  for (const std::size_t each : in_launches) writes.in_launches += static_cast<double>(each) / operations;
  for (const WriteLog& log : logs) {
    REQUIRE(log.size() < log.capacity());
    writes.in_all += static_cast<double>(log.size()) / operations;
    for (const volatile void* address : log) {
      Word& word = words.try_emplace(address, Word{0, &log}).first->second;
      word.is_shared |= word.first_writer != &log;
      ++word.writes;
      if (word.is_shared)
        writes.to_hottest = std::max(writes.to_hottest, static_cast<double>(word.writes) / operations);
    }
  }
  return writes;
}

}  // namespace

TEST_CASE("the count sees a word that every operation writes") {
  Runtime runtime({.cpus = 2});
  std::atomic<int> shared = 0;
  CHECK(count_writes(runtime, {}, [&](Processor /*producer*/) { ++shared; }).to_hottest >= 1);
}

TEST_CASE("a response costs no write to a word that its producers share, however many they are") {
  Runtime runtime({.cpus = GENERATE(2, 32)});
  const Callback callback = runtime.register_callback("ignore", [](const ProfilingResponse& /*response*/) {});
  ProfilingRequestSet requests;
  requests.add_request(runtime.utility(), callback)
      .add_measurement<OperationStatus, OperationTimeline>()
      .set_priority(GENERATE(0, 1));
  const Writes writes = count_writes(runtime, {runtime.utility()}, [&](Processor producer) {
    producer.spawn("task", nothing, {.requests = requests});
  });
  CHECK(runtime.ledger().delivered == operations);
  CHECK(writes.to_hottest < 0.05);  // What is left is done for a batch: taking slots, chunks and budget.
  CHECK(writes.in_all < 3.5);       // A task starts, ends and fires by three writes to its own slot.
}

TEST_CASE("nor does a launch on another processor") {
  Runtime runtime({.cpus = GENERATE(2, 32)});
  const int priority = GENERATE(0, 1);
  const Writes writes = count_writes(runtime, {runtime.utility()}, [&](Processor /*producer*/) {
    runtime.utility().spawn("task", nothing, {.priority = priority});
  });
  CHECK(writes.to_hottest < 0.05);
  CHECK(writes.in_all < 3.5);
}

TEST_CASE("nor does a launch into a group, whose members share only the queue of one sender at a time") {
  const int producers = GENERATE(2, 32);
  Runtime runtime({.cpus = producers, .utility = producers});
  const std::vector<Processor> members = runtime.processors(ProcessorKind::UTILITY);
  const Processor group = runtime.create_group(members);
  const int priority = GENERATE(0, 1);
  const Writes writes = count_writes(runtime, members, [&](Processor /*producer*/) {
    group.spawn("task", nothing, {.priority = priority});
  });
  CHECK(writes.in_launches < 0.1);
  CHECK(writes.to_hottest < 1.0 / producers + 0.02);
  CHECK(writes.in_all < 4.5);  // The fourth is the lock of the sender's queue.
}
