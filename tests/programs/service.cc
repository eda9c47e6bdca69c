// Serves until there is a file named "stop", and then prints how many tasks it ran. One task is blocked all
// along, and some fail. With an argument, it runs only that one task.
#include <debrief/debrief.h>
#include <unistd.h>

#include <filesystem>
#include <iostream>
#include <thread>

int main(int argc, char** /*argv*/) try {
  alarm(300);
  debrief::Runtime runtime({.cpus = 1});
  const debrief::UserEvent stopped = debrief::UserEvent::create();
  runtime.cpus().spawn("listen", [stopped] { stopped.wait(); });
  std::uint64_t tasks = 1;
  for (; !std::filesystem::exists("stop"); std::this_thread::sleep_for(std::chrono::milliseconds(5))) {
    if (argc > 1) continue;
    runtime.cpus().spawn("refuse\x1b[2J", [] { debrief::this_task::report_fault(7, "no such page"); });
    for (int i = 0; i < 98; ++i) runtime.cpus().spawn("serve", [] {});
    runtime.cpus().spawn("serve", [] {}).wait();
    tasks += 100;
  }
  stopped.trigger();
  runtime.drain();
  std::cout << tasks << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
