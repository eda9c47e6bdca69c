// Measures the predictor against real runs. docs/prediction.md describes the method.
#include <debrief/analysis.h>
#include <debrief/debrief.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <latch>
#include <random>
#include <thread>

namespace {

using namespace debrief;
using Random = std::mt19937;

/// Launches a seeded graph. Its tasks sleep, so a run can have more processors than the machine has cores.
class GraphBuilder {
 public:
  /// Tasks named "main" are `speed` times as fast.
  GraphBuilder(Runtime& runtime, unsigned seed, double speed)
      : runtime_(runtime), random_(seed), speed_(speed) {}

  void layers();
  void wavefront();
  void random_graph();
  void priorities();
  void pinned_and_free();
  void tree_with_waits();
  void slow_launcher();
  void latched_batches();
  void callbacks();

 private:
  using Milliseconds = std::chrono::duration<double, std::milli>;

  std::size_t below(std::size_t limit) { return random_() % limit; }
  /// The body of a task of that name, which takes from `least` to `most` milliseconds.
  std::function<void()> work(std::string_view name, double least, double most) {
    const Milliseconds time(std::uniform_real_distribution(least, most)(random_) /
                            (name == "main" ? speed_ : 1));
    return [time] { std::this_thread::sleep_for(time); };
  }
  Event spawn(std::string_view name, double least, double most, Event after = {}, int priority = 0) {
    return runtime_.cpus().spawn(name, work(name, least, most), {.after = after, .priority = priority});
  }
  std::function<void()> subtree(int depth);

  Runtime& runtime_;
  Random random_;
  const double speed_;
};

void GraphBuilder::layers() {
  Event previous;
  for (int layer = 0; layer < 5; ++layer) {
    std::vector<Event> tasks(3 + below(14));
    for (Event& task : tasks) task = spawn("main", 4, 16, previous);
    previous = spawn("join", 3, 8, Event::merge(tasks));
  }
}

void GraphBuilder::wavefront() {
  std::vector<Event> above(8);
  for (int row = 0; row < 7; ++row) {
    Event left;
    for (Event& cell : above)
      left = cell = spawn(row % 3 == 0 ? "edge" : "main", 6, 10, Event::merge({left, cell}));
  }
}

void GraphBuilder::random_graph() {
  std::vector<Event> tasks{spawn("root", 3, 6)};
  while (tasks.size() < 60) {
    std::vector<Event> inputs(1 + below(3));
    for (Event& input : inputs) input = tasks[below(tasks.size())];
    tasks.push_back(spawn(below(3) == 0 ? "side" : "main", 2, 16, Event::merge(inputs)));
  }
}

void GraphBuilder::priorities() {
  const Event root = spawn("root", 3, 6);
  Event chain = root;
  for (int step = 0; step < 12; ++step) {
    chain = spawn("main", 5, 10, chain, below(2) == 0 ? 2 : -1);
    for (int filler = 0; filler < 3; ++filler) spawn("filler", 5, 15, root, static_cast<int>(below(2)));
  }
}

void GraphBuilder::pinned_and_free() {
  for (int item = 0; item < 20; ++item) {
    const Event read = runtime_.cpu(0).spawn("read", work("read", 3, 6));
    spawn("write", 3, 6, spawn("main", 8, 20, read));
  }
}

std::function<void()> GraphBuilder::subtree(int depth) {
  if (depth == 0) return work("main", 6, 16);
  return [this, before = work("", 2, 5), left = subtree(depth - 1), right = subtree(depth - 1),
          after = work("", 1, 3), depth] {
    const char* name = depth == 1 ? "main" : "split";
    before();
    Event::merge({runtime_.cpus().spawn(name, left), runtime_.cpus().spawn(name, right)}).wait();
    after();
  };
}

void GraphBuilder::tree_with_waits() { runtime_.cpus().spawn("split", subtree(5)); }

void GraphBuilder::slow_launcher() {
  for (int item = 0; item < 40; ++item) {
    spawn("main", 8, 16);
    work("", 1.5, 3)();
  }
}

void GraphBuilder::latched_batches() {
  for (int batch = 0; batch < 5; ++batch) {
    const auto done = std::make_shared<std::latch>(9);
    for (int task = 0; task < 9; ++task) {
      runtime_.cpus().spawn("main", [done, body = work("main", 5, 15)] {
        body();
        done->count_down();
      });
    }
    done->wait();
  }
}

void GraphBuilder::callbacks() {
  const Callback log = runtime_.register_callback(
      "log", [body = work("", 2, 3)](const ProfilingResponse& /*response*/) { body(); });
  ProfilingRequestSet requests;
  requests.add_request(runtime_.utility(), log).add_measurement<ProfilingMeasurements::OperationTimeline>();
  for (int task = 0; task < 40; ++task)
    runtime_.cpus().spawn("main", work("main", 6, 16), {.requests = requests});
  runtime_.drain();
}

struct Family {
  const char* name;
  void (GraphBuilder::*build)();
};

std::shared_ptr<const analysis::Profile> record(const Family& family, unsigned seed, int cpus, double speed) {
  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / fmt::format("prediction-{}.debrief", getpid());
  {
    Runtime runtime({.cpus = cpus, .record = file});
    GraphBuilder builder(runtime, seed, speed);
    (builder.*family.build)();
    runtime.drain();
  }
  std::shared_ptr<const analysis::Profile> profile = analysis::load_profile(file);
  std::filesystem::remove(file);
  return profile;
}

/// The errors in percent of the predictions from one recording on two processors.
std::vector<double> errors_of(const Family& family, unsigned seed) {
  const std::shared_ptr<const analysis::Profile> profile = record(family, seed, 2, 1);
  const analysis::Predictor predictor{analysis::Graph(profile)};
  const auto main_kind = static_cast<analysis::Index>(
      std::ranges::find(profile->kinds, "main", &analysis::Kind::name) - profile->kinds.begin());
  std::vector<double> errors;
  for (const auto& [cpus, speed] :
       {std::pair{1, 1.0}, {3, 1.0}, {4, 1.0}, {8, 1.0}, {16, 1.0}, {2, 2.0}, {4, 2.0}}) {
    const auto predicted =
        static_cast<double>(predictor.predict({.cpus = cpus, .faster = {{main_kind, speed}}}).count());
    const auto real = static_cast<double>(record(family, seed, cpus, speed)->end);
    errors.push_back(100 * (predicted - real) / real);
  }
  return errors;
}

}  // namespace

int main(int argc, char** argv) try {
  const auto seed = static_cast<unsigned>(argc > 1 ? std::stoul(argv[1]) : 1);
  const std::array families{Family{"layers", &GraphBuilder::layers},
                            Family{"wavefront", &GraphBuilder::wavefront},
                            Family{"random graph", &GraphBuilder::random_graph},
                            Family{"priorities", &GraphBuilder::priorities},
                            Family{"pinned and free", &GraphBuilder::pinned_and_free},
                            Family{"tree with waits", &GraphBuilder::tree_with_waits},
                            Family{"slow launcher", &GraphBuilder::slow_launcher},
                            Family{"latched batches", &GraphBuilder::latched_batches},
                            Family{"callbacks", &GraphBuilder::callbacks}};
  fmt::print("{:16}{:>8}{:>8}{:>8}{:>8}{:>8}{:>8}{:>8}\n", "error in %", "1 cpu", "3", "4", "8", "16",
             "2, 2x", "4, 2x");
  std::vector<double> sizes;
  for (const Family& family : families) {
    fmt::print("{:16}", family.name);
    for (const double error : errors_of(family, seed)) {
      fmt::print("{:+8.1f}", error);
      sizes.push_back(std::abs(error));
    }
    fmt::print("\n");
  }
  std::ranges::sort(sizes);
  fmt::print("Of {} predictions, the median error is {:.1f}% and the worst {:.1f}%.\n", sizes.size(),
             sizes[sizes.size() / 2], sizes.back());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
