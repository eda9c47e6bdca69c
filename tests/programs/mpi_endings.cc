// Ways in which a rank may end, which a test case cannot show from inside. usage: mpi-endings global|leaving
#include <debrief/debrief.h>
#include <mpi.h>

#include <iostream>

namespace {
std::optional<debrief::Runtime> global;
}

int main(int argc, char** argv) try {
  if (argc == 2 && std::string_view(argv[1]) == "global") {
    global.emplace(debrief::Config{.cpus = 1});
    return 0;
  }
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const debrief::Runtime runtime({.cpus = 1});
  if (runtime.node() == 1) throw std::runtime_error("rank 1 gives up");
  debrief::UserEvent::create().wait();
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  MPI_Finalize();
}
