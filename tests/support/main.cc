// Runs the test cases, each with a time-out, and prints the lines that `./dev test` counts.
#define CATCH_CONFIG_RUNNER
#include <unistd.h>

#include <cstdlib>
#include <iostream>

#include "support/catch.h"
#include "support/sanitizers.h"

#if DEBRIEF_UNDER_SANITIZER
#include <sanitizer/common_interface_defs.h>
#endif

#if DEBRIEF_CATCH_VERSION == 3
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using ListenerBase = Catch::EventListenerBase;
constexpr auto declared_order = Catch::TestRunOrder::Declared;
#else
using ListenerBase = Catch::TestEventListenerBase;
constexpr auto declared_order = Catch::RunTests::InDeclarationOrder;
#endif

namespace {

constexpr unsigned seconds_per_case = DEBRIEF_UNDER_SANITIZER ? 600 : 180;

std::string& skip_reason() {
  static std::string reason;
  return reason;
}

/// Of the processes that a launcher starts, only the first reports its progress.
bool is_spokesman() {
  const char* node = std::getenv("DEBRIEF_NODE");
  if (node == nullptr) node = std::getenv("OMPI_COMM_WORLD_RANK");
  return node == nullptr || std::string_view(node) == "0";
}

class Progress : public ListenerBase {
 public:
  using ListenerBase::ListenerBase;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    name_ = info.name;
    skip_reason().clear();
    if (isatty(STDOUT_FILENO) != 0)
      std::cout << '\n';  // As under mpirun, which leaves colour codes on the line.
    if (is_spokesman()) std::cout << "case started: " << name_ << std::endl;
    alarm(seconds_per_case);
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    alarm(0);
    if (!stats.totals.assertions.allOk() || !is_spokesman()) return;
    if (!skip_reason().empty()) std::cout << "skipped because " << skip_reason() << '\n';
    std::cout << (skip_reason().empty() ? "case passed: " : "case skipped: ") << name_ << std::endl;
  }

 private:
  std::string name_;
};

}  // namespace

void note_skip(const std::string& reason) { skip_reason() = reason; }

CATCH_REGISTER_LISTENER(Progress)

// NOLINTNEXTLINE(bugprone-exception-escape): Catch2 catches what the cases throw.
int main(int argc, char** argv) {
#if DEBRIEF_UNDER_SANITIZER
  // Some cases capture stderr, which must not swallow a sanitizer's report.
  __sanitizer_set_report_fd(reinterpret_cast<void*>(static_cast<std::intptr_t>(dup(STDERR_FILENO))));
#endif
  setenv("RC_PARAMS", "seed=20261225", 0);
  Catch::Session session;
  session.configData().runOrder = declared_order;  // Catch2 3.9 shuffles, and a job's processes must agree.
  return session.run(argc, argv);
}
