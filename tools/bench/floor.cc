// The floor under `fan` and `echo`, with no line of Debrief in it. Two spinning threads pass a record there
// and back. They read the clock, encode an answer with Cap'n Proto, and decode it with checks. There is no
// scheduler, event, request or ledger.
#include <capnp/message.h>
#ifdef __x86_64__
#include <x86intrin.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#include "floor.capnp.h"
#include "workloads.h"

namespace {

std::int64_t read_ticks() {
#ifdef __x86_64__
  return static_cast<std::int64_t>(__rdtsc());
#else
  return std::chrono::steady_clock::now().time_since_epoch().count();
#endif
}

struct alignas(64) Parcel {
  Parcel* next = nullptr;
  std::atomic<long> phase{0};  // Any task that can be cancelled changes one at its start and at its end.
  std::int64_t create_time = 0;
  Payload payload{};
  std::size_t answer_words = 0;
  std::array<std::uint64_t, 22> answer{};

  kj::ArrayPtr<capnp::word> words(std::size_t count) {
    return {reinterpret_cast<capnp::word*>(answer.data()), count};
  }
};

/// A lock-free stack, which its one receiver empties in one exchange.
class alignas(128) ParcelStack {
 public:
  void push(Parcel& parcel) {
    parcel.next = top_.load(std::memory_order_relaxed);
    while (!top_.compare_exchange_weak(parcel.next, &parcel)) {
    }
  }

  /// Waits for `count` parcels, and calls `use` for each.
  template <class Use>
  void receive(long count, Use use) {
    constexpr long patience = 100'000;  // After so many looks, the sender may be waiting for this core.
    while (count > 0) {
      for (long looks = 1; top_.load(std::memory_order_relaxed) == nullptr; ++looks) {
        if (looks % patience == 0) std::this_thread::yield();
      }
      for (Parcel* parcel = top_.exchange(nullptr); parcel != nullptr; --count)
        use(*std::exchange(parcel, parcel->next));
    }
  }

 private:
  std::atomic<Parcel*> top_{nullptr};
};

void run_and_answer(Parcel& parcel) {
  ++parcel.phase;
  const std::int64_t start = read_ticks();
  const std::int64_t end = read_ticks();
  parcel.answer.fill(0);
  capnp::FlatMessageBuilder message(parcel.words(parcel.answer.size()));
  auto answer = message.initRoot<floor_wire::Answer>();
  answer.setOperation(1);
  answer.setPresent(0b11111);
  answer.setProcessor(1);
  answer.setFinishEvent(1);
  answer.setPayload({reinterpret_cast<const capnp::byte*>(&parcel.payload), sizeof parcel.payload});
  answer.initStatus().setResult(0);
  auto timeline = answer.initTimeline();
  timeline.setCreate(parcel.create_time);
  timeline.setReady(parcel.create_time);
  timeline.setStart(start);
  timeline.setEnd(end);
  timeline.setComplete(end);
  answer.initWaits(0);
  parcel.answer_words = message.getSegmentsForOutput()[0].size();
  ++parcel.phase;
}

/// Returns the serial number in the answer's payload.
long check_answer(Parcel& parcel) {
  const kj::ArrayPtr<const capnp::word> segment = parcel.words(parcel.answer_words);
  capnp::SegmentArrayMessageReader message({&segment, 1});
  const auto answer = message.getRoot<floor_wire::Answer>();
  const auto timeline = answer.getTimeline();
  const auto bytes = answer.getPayload();
  // The counter is read without a fence, so its readings need not be in order.
  require(answer.getStatus().getResult() == 0 && timeline.getStart() != 0 && timeline.getEnd() != 0 &&
              answer.getWaits().size() == 0 && bytes.size() == sizeof(Payload),
          "the answer that was written");
  Payload payload{};
  std::memcpy(&payload, bytes.begin(), sizeof payload);
  return payload.serial;
}

}  // namespace

Result measure_floor(std::string_view workload, long count, int utility_processors) {
  if (utility_processors == 0) return {};  // It uses no runtime: measure it once.
  const long width = workload == "echo-floor" ? 1 : window;
  std::vector<Parcel> parcels(static_cast<std::size_t>(width));
  ParcelStack there;
  ParcelStack back;
  const std::jthread worker([&] {
    there.receive(count, [&](Parcel& parcel) {
      run_and_answer(parcel);
      back.push(parcel);
    });
  });
  long serial_sum = 0;
  const double time = nanoseconds_each(count, [&] {
    for (long first = 0; first < count; first += width) {
      const long size = std::min(width, count - first);
      for (long i = 0; i < size; ++i) {
        Parcel& parcel = parcels[static_cast<std::size_t>(i)];
        parcel.payload = Payload::of(first + i);
        parcel.create_time = read_ticks();
        there.push(parcel);
      }
      back.receive(size, [&](Parcel& parcel) { serial_sum += check_answer(parcel); });
    }
  });
  require(serial_sum == count * (count - 1) / 2, "each answer to arrive once");
  return {time};
}
