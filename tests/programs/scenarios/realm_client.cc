// A Realm client whose top-level task ends without asking for shutdown.
#include <realm.h>

int main(int argc, char** argv) try {
  using Realm::Processor;
  const Realm::Runtime runtime;
  if (!runtime.init(&argc, &argv)) return 2;
  runtime.register_task(Processor::TASK_ID_FIRST_AVAILABLE,
                        [](const void*, size_t, const void*, size_t, Processor) {});
  runtime.collective_spawn_by_kind(Processor::LOC_PROC, Processor::TASK_ID_FIRST_AVAILABLE, nullptr, 0, true);
  return runtime.wait_for_shutdown();
} catch (const std::exception&) {
  return 2;
}
