// Runs a thousand tasks, says so with its process id, and then waits to be killed.
#include <debrief/debrief.h>
#include <unistd.h>

#include <iostream>

int main() try {
  debrief::Runtime runtime({.cpus = 1});
  for (int i = 0; i < 1000; ++i) runtime.cpus().spawn("done", [] {});
  runtime.drain();
  runtime.cpus().spawn("pending", [] {}, {.after = debrief::UserEvent::create()});
  std::cout << getpid() << std::endl;
  alarm(300);
  pause();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
