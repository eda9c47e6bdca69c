// A program that knows nothing of Debrief. usage: loader OWNER GUEST FUNCTION
//
// It has the owner run a function of the guest twice, and unloads the guest after each time. An empty OWNER
// means that the owner is linked into this program.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>

namespace {

void* checked(void* result) {
  if (result != nullptr) return result;
  static_cast<void>(std::fprintf(stderr, "%s\n", dlerror()));
  std::exit(EXIT_FAILURE);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return EXIT_FAILURE;
  using Function = void();
  void* owner = checked(dlopen(*argv[1] != '\0' ? argv[1] : nullptr, RTLD_NOW | RTLD_LOCAL));
  auto* run_in_task = reinterpret_cast<void (*)(Function*)>(checked(dlsym(owner, "run_in_task")));
  for (int round = 0; round < 2; ++round) {
    void* guest = checked(dlopen(argv[2], RTLD_NOW | RTLD_LOCAL));
    run_in_task(reinterpret_cast<Function*>(checked(dlsym(guest, argv[3]))));
    dlclose(guest);
    if (dlopen(argv[2], RTLD_NOW | RTLD_NOLOAD) == nullptr) std::puts("the guest is unloaded");
  }
  dlclose(owner);
  if (dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == nullptr) std::puts("the owner is unloaded");
}
