// The workloads of two processes. The driver and the callback run on node 0, and the tasks on node 1.
#include <unistd.h>

#include <filesystem>
#include <sstream>

#include "bare_transport.h"
#include "batches.h"
#include "child.h"
#include "fan.h"

namespace {

using namespace debrief;

class NodeDriver {
 public:
  NodeDriver(Runtime& runtime, long count)
      : runtime_(runtime),
        count_(count),
        home_(runtime.cpu(0)),
        away_(runtime.nodes()[1].processors.front()),
        task_(runtime.register_task("empty", [](ByteSpan /*arguments*/) {})),
        callback_(runtime.register_callback("check", [this](const ProfilingResponse& response) {
          batches_.account(check_fan(response, away_, batches_.start()));
        })) {}

  double fan(long width) {
    return batches_.nanoseconds_each(count_, width, [&](long serial) {
      away_.spawn(task_, {}, {.requests = fan_requests(home_, callback_, serial)});
    });
  }

  double copy() {
    const InstanceLayout layout{Rect::of_size(bulk_bytes / sizeof(long)), {Field::of<long>(0)}};
    const RegionInstance source = runtime_.nodes()[1].memory.create_instance("source", layout);
    const RegionInstance target = runtime_.memory().create_instance("target", layout);
    const AffineAccessor<long> arrived(target, 0);
    double time = 0;
    for (long turn = 0; turn <= count_; ++turn) {
      Transfer(layout.bounds).fill({source, 0}, turn + 1).launch("fill").wait();
      const double taken = nanoseconds_each(count_, [&] {
        Transfer(layout.bounds).copy({source, 0}, {target, 0}).launch("bulk").wait();
      });
      require(arrived[0] == turn + 1 && arrived[layout.bounds.hi] == turn + 1, "the data to arrive");
      if (turn != 0) time += taken;  // The first copy only warms up the pages.
    }
    return time;
  }

 private:
  Runtime& runtime_;
  const long count_;
  const Processor home_;
  const Processor away_;
  const TaskId task_;
  Batches batches_;
  const Callback callback_;
};

}  // namespace

void act_as_node(std::string_view workload, long count, int utility_processors) {
  Result result;
  if (workload.ends_with("echo")) result.baseline = measure_ping_pong(count);
  if (workload.ends_with("copy")) result.baseline = measure_stream(count);
  Runtime runtime({.cpus = 1, .utility = utility_processors});
  require(runtime.nodes().size() == 2, "a job of two nodes");
  NodeDriver driver(runtime, count);
  runtime.rendezvous();
  if (runtime.node() == 0) {
    const auto measure = [&] {
      return workload.ends_with("copy") ? driver.copy() : driver.fan(workload.ends_with("echo") ? 1 : window);
    };
    result.figure = runtime.cpu(0).spawn("driver", measure).get();
    static_cast<void>(std::printf("%f %f\n", result.figure, result.baseline));
  }
  runtime.shutdown();
}

Result measure_nodes(std::string_view workload, long count, int utility_processors) {
  std::vector<std::string> words{debrief_command(), "launch", "--fail-fast", "-n", "2", "--"};
  if (workload.starts_with("mpi")) {
    if (!DEBRIEF_HAS_MPI) return {};
    words = {"mpirun", "-n", "2", "--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,vader"};
    setenv("OMPI_MCA_oob_tcp_if_include", "lo", 1);  // Open MPI 5 refuses this as a flag.
    if (geteuid() == 0) words.emplace_back("--allow-run-as-root");
  }
  words.insert(words.end(), {own_program(), std::string(workload), "--solo", std::to_string(count),
                             "--as-node", std::to_string(utility_processors)});
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });

  Result result;
  std::istringstream output(output_of([&] { execvp(argv[0], argv.data()); }));
  require(static_cast<bool>(output >> result.figure >> result.baseline), "the job to finish");
  return result;
}
