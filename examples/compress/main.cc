// Compresses a tree of files block by block, and verifies the round trip. Callbacks collect everything that
// it reports.
#include <debrief/debrief.h>

#include <iostream>

#include "common/arguments.h"
#include "pipeline.h"
#include "summary.h"

using namespace debrief;

int main(int argc, char** argv) try {
  Runtime runtime(argc, argv);

  Arguments arguments(
      "Compresses the files under each DIR in memory, verifies the result and reports on its own tasks.\n"
      "It also takes the runtime's flags, such as --debrief-cpus N. A file that cannot be read is reported\n"
      "and passed over; the exit code is 1 if a block does not survive the round trip.");
  std::vector<std::string> roots;
  arguments.add_directories("DIR", roots,
                            "A directory to read, by default Debrief's sources; nothing is written");
  if (const std::optional<int> code = arguments.parse(argc, argv)) return *code;
  if (roots.empty()) {
    for (const char* folder : {"/profiling", "/runtime", "/tools", "/examples", "/tests", "/docs"}) {
      roots.push_back(std::string(DEBRIEF_SOURCES) + folder);
    }
  }

  Summary summary(runtime.create_group({runtime.cpus(), runtime.io()}).members());
  const Callback on_done =
      runtime.register_callback("summary", [&](const ProfilingResponse& response) { summary.add(response); });
  ProfilingRequestSet requests;
  Summary::ask(requests.add_request(runtime.utility(), on_done));

  compress_all(runtime, {roots.begin(), roots.end()}, requests);
  runtime.drain();

  summary.print();
  std::cout << "\nledger: " << runtime.ledger() << '\n';
  return summary.round_trips_held() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "debrief-compress: " << error.what() << '\n';
  return 2;
}
