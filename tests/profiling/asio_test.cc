#include <debrief/profiling/asio.h>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "support/answers.h"
#include "support/catch.h"

namespace asio = boost::asio;

namespace {

struct AsioFixture {
  /// The step that each measured call recorded, in order.
  std::vector<double> steps() const {
    std::vector<double> found;
    for (const auto& response : answers.responses) {
      if (const auto numbers = response.get<OperationNamedNumbers>())
        found.push_back(numbers->find("step").value());
    }
    return found;
  }
  static auto step(int number) {
    return [number](auto&&... /*results*/) { this_task::add_number("step", number); };
  }

  Answers answers;
  std::optional<asio::io_context> context{std::in_place};
  ProfiledExecutor<asio::io_context::executor_type> executor{
      context->get_executor(), answers, "handler",
      Mailbox::requests<OperationStatus, OperationNamedNumbers>()};
};

#ifdef BOOST_ASIO_HAS_CO_AWAIT  // Boost 1.74 has none for Clang with libstdc++.
asio::awaitable<void> three_stretches() {
  const auto executor = co_await asio::this_coro::executor;
  this_task::add_number("step", 1);
  asio::steady_timer timer(executor, std::chrono::seconds(0));
  co_await timer.async_wait(asio::use_awaitable);
  this_task::add_number("step", 2);
  co_await asio::post(executor, asio::use_awaitable);
  this_task::add_number("step", 3);
}
#endif

}  // namespace

TEST_CASE_METHOD(AsioFixture, "a profiled executor measures what is posted, deferred and dispatched") {
  asio::post(executor, step(1));
  asio::defer(executor, step(2));
  asio::post(asio::any_io_executor(executor), [&, owned = std::make_unique<int>(4)] {
    asio::dispatch(executor, step(3));
    step (*owned)();
  });
  asio::post(executor.get_inner_executor(), step(9));
  context->run();
  CHECK(steps() == std::vector<double>{1, 2, 3, 4});
  CHECK(answers.responses.size() == 4);
  CHECK(&asio::query(executor, asio::execution::context) == &*context);
  CHECK((executor == ProfiledExecutor(executor)));
}

TEST_CASE_METHOD(AsioFixture, "a profiled executor measures the completion handlers of timers and sockets") {
  asio::local::stream_protocol::socket reader(executor);
  asio::local::stream_protocol::socket writer(*context);
  asio::local::connect_pair(reader, writer);
  std::string received(5, ' ');
  asio::async_read(reader, asio::buffer(received), step(2));
  asio::steady_timer timer(*context, std::chrono::seconds(0));
  timer.async_wait(asio::bind_executor(executor, [&](auto /*error*/) {
    asio::write(writer, asio::buffer("hello", 5));
    step(1)();
  }));
  context->run();
  CHECK(received == "hello");
  CHECK(steps() == std::vector<double>{1, 2});
}

#ifdef BOOST_ASIO_HAS_CO_AWAIT
TEST_CASE_METHOD(AsioFixture, "a profiled executor measures each resumption of a coroutine") {
  asio::co_spawn(executor, three_stretches(), asio::detached);
  context->run();
  CHECK(steps() == std::vector<double>{1, 2, 3});
}
#endif

TEST_CASE_METHOD(AsioFixture, "a completion handler that is wrapped itself reports even if it is discarded") {
  {
    const auto requests = Mailbox::requests<OperationStatus>();
    asio::steady_timer due(*context, std::chrono::seconds(0));
    asio::steady_timer never(*context, std::chrono::hours(1));
    due.async_wait(Profiled(answers, "due", requests, step(1)));
    never.async_wait(Profiled(answers, "never", requests, step(2)));
    context->run_one();
  }
  context.reset();
  REQUIRE(answers.responses.size() == 2);
  CHECK(answers.responses[0].get<OperationStatus>()->succeeded());
  CHECK(answers.responses[1].get<OperationStatus>()->result == OperationStatus::CANCELLED);
}

TEST_CASE_METHOD(AsioFixture,
                 "a profiled executor passes exceptions on, and reports handlers that never ran") {
  asio::post(executor, [] { throw std::runtime_error("bad packet"); });
  asio::post(executor, step(1));
  CHECK_REFUSED(context->run(), std::runtime_error, "bad packet");
  context.reset();
  REQUIRE(answers.responses.size() == 2);
  CHECK(answers.responses[0].get<OperationStatus>()->error_details.text() == "bad packet");
  CHECK(answers.responses[1].get<OperationStatus>()->result == OperationStatus::CANCELLED);
}

TEST_CASE("a profiled strand stays a strand, and callbacks arrive on the strand chosen") {
  constexpr int count = 5000;
  asio::thread_pool pool(4);
  const auto reports = asio::make_strand(pool);
  int on_strand = 0;
  Mailbox mailbox(
      [&](const ProfilingResponse& /*response*/) { on_strand += reports.running_in_this_thread() ? 1 : 0; },
      post_to(reports));
  const ProfiledExecutor anywhere(pool.get_executor(), mailbox, "free",
                                  Mailbox::requests<OperationTimeline>());
  const ProfiledExecutor in_order(asio::make_strand(pool), mailbox, "ordered",
                                  Mailbox::requests<OperationTimeline>());
  std::vector<int> order;
  for (int i = 0; i < count; ++i) {
    asio::post(anywhere, [] {});
    asio::post(in_order, [&order, i] { order.push_back(i); });
  }
  pool.join();
  CHECK(on_strand == 2 * count);
  CHECK((order.size() == count && std::ranges::is_sorted(order)));
}

TEST_CASE("a profiled executor's handlers have their creator, and the dependencies that it names") {
  Answers answers;
  asio::io_context context;
  const auto requests = Mailbox::requests<OperationIdentity, OperationFinishEvent>();
  const ProfiledExecutor executor(context.get_executor(), answers, "handler", requests);
  const Profiled first(answers, "first", requests, [] {});
  asio::post(context, first);
  asio::post(executor.after({first.id()}), [&] { asio::post(executor, [] {}); });
  context.run();
  REQUIRE(answers.responses.size() == 3);
  CHECK(answers.responses[1].at<OperationIdentity>().precondition == first.id().event());
  const EventId poster = answers.responses[1].at<OperationFinishEvent>().finish_event;
  CHECK(answers.responses[2].at<OperationIdentity>() ==
        OperationIdentity{.name = "handler", .creator = poster});
}
