#include <filesystem>
#include <latch>
#include <numeric>
#include <thread>

#include "support/answers.h"
#include "support/catch.h"
#include "support/output.h"

namespace {

auto job(const Mailbox& mailbox, int serial = 0) {
  ProfilingRequestSet requests;
  requests.add_request(Mailbox::request()).add_measurement<OperationStatus>().add_user_data(serial);
  return Profiled(mailbox, "job", requests, [] {});
}

struct MailboxFixture {
  Mailbox::Callback keep() {
    return [this](const ProfilingResponse& response) { serials.push_back(response.user_data<int>()); };
  }
  Mailbox::Scheduler later() {
    return [this](std::function<void()> turn) { turns.push_back(std::move(turn)); };
  }

  std::vector<int> serials;
  std::vector<std::function<void()>> turns;
  CapturedStderr errors;
};

}  // namespace

TEST_CASE_METHOD(MailboxFixture,
                 "a mailbox takes responses from many threads to a callback that never overlaps") {
  constexpr int threads = 4;
  constexpr int each = 5000;
  Mailbox mailbox(keep());
  std::vector<std::jthread> workers;
  workers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) {
    workers.emplace_back([&, thread] {
      for (int i = 0; i < each; ++i) job(mailbox, thread * each + i)();
    });
  }
  workers.clear();
  std::ranges::sort(serials);
  std::vector<int> expected(std::size_t{threads} * each);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(serials == expected);
  CHECK(mailbox.delivered() == serials.size());
  CHECK(mailbox.dropped() == 0);
}

TEST_CASE_METHOD(MailboxFixture, "a mailbox asks its scheduler for one turn at a time") {
  Mailbox mailbox(keep(), later());
  job(mailbox, 1)();
  job(mailbox, 2)();
  CHECK(serials.empty());
  REQUIRE(turns.size() == 1);
  turns[0]();
  CHECK(serials == std::vector{1, 2});

  job(mailbox, 3)();
  turns.clear();  // As an executor that is stopped would.
  job(mailbox, 4)();
  REQUIRE(turns.size() == 1);
  mailbox.flush();
  CHECK(serials == std::vector{1, 2, 3, 4});
  turns[0]();
  CHECK(serials.size() == 4);
}

TEST_CASE_METHOD(MailboxFixture, "a mailbox ends by handling what it has, and warns of what comes later") {
  std::optional<Mailbox> mailbox(std::in_place, keep(), later());
  job(*mailbox, 1)();
  auto late = job(*mailbox, 2);
  mailbox.reset();
  CHECK(serials == std::vector{1});
  turns.at(0)();
  late();
  CHECK(serials == std::vector{1});
  CHECK_THAT(errors.text(), mentions("dropped because its mailbox has been destroyed"));
}

TEST_CASE("a mailbox's destructor waits for a callback on another thread") {
  std::latch entered(1);
  std::latch destroying(1);
  bool returned = false;
  std::optional<Mailbox> mailbox(std::in_place, [&](const ProfilingResponse& /*response*/) {
    entered.count_down();
    destroying.wait();
    for (int i = 0; i < 1000; ++i) std::this_thread::yield();
    returned = true;
  });
  const std::jthread worker(job(*mailbox));
  entered.wait();
  destroying.count_down();
  mailbox.reset();
  CHECK(returned);
}

TEST_CASE_METHOD(MailboxFixture, "a mailbox over its budget drops, counts and warns") {
  {
    Mailbox mailbox(keep(), later(), 4096);
    for (int i = 0; i < 1000; ++i) job(mailbox, i)();
    mailbox.flush();
    CHECK((serials.size() > 10 && serials.size() < 100));
    CHECK(mailbox.delivered() + mailbox.dropped() == 1000);
    job(mailbox, -1)();
    turns.clear();
  }
  CHECK(serials.back() == -1);
  CHECK_THAT(errors.text(), mentions("over budget") &&
                                mentions(std::to_string(1001 - serials.size()) + " responses in all"));
}

TEST_CASE_METHOD(MailboxFixture,
                 "a mailbox without a budget loses nothing and keeps the order, however much waits") {
  struct Large {
    int serial;
    std::array<char, 100'000> ballast;
  };
  Mailbox mailbox(
      [this](const ProfilingResponse& response) { serials.push_back(response.user_data<Large>().serial); },
      later());
  std::vector<int> expected(1000);
  std::iota(expected.begin(), expected.end(), 0);
  for (const int serial : expected) {
    ProfilingRequestSet requests;
    requests.add_request(Mailbox::request())
        .add_measurement<OperationStatus>()
        .add_user_data(Large{serial, {}});
    Profiled(mailbox, "job", requests, [] {})();
  }
  const auto is_spill_file = [](const std::filesystem::directory_entry& descriptor) {
    std::error_code error;
    return read_symlink(descriptor, error).filename().string().starts_with("debrief-") &&
           descriptor.file_size() > 30'000'000;
  };
  CHECK(std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"), is_spill_file) == 1);
  mailbox.flush();
  CHECK(serials == expected);
  CHECK(mailbox.dropped() == 0);
  CHECK(std::ranges::count_if(std::filesystem::directory_iterator("/proc/self/fd"), is_spill_file) == 0);
}

TEST_CASE_METHOD(MailboxFixture,
                 "a mailbox's callback may throw, flush, run profiled work, and destroy the mailbox") {
  std::optional<Mailbox> mailbox;
  mailbox.emplace([&](const ProfilingResponse& response) {
    const int serial = serials.emplace_back(response.user_data<int>());
    job(*mailbox, serial + 1)();
    mailbox->flush();
    if (serial == 1) throw std::runtime_error("oops");
    mailbox.reset();
  });
  job(*mailbox, 1)();
  CHECK(serials == std::vector{1, 2});
  CHECK_THAT(errors.text(), mentions("callback threw \"oops\"") && mentions("has been destroyed"));
  CHECK_REFUSED(Mailbox(nullptr), UsageError, "callback");
}
