#include "hooks/runtimes.h"

#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "modules.h"

namespace debrief::openmp {
namespace {

/// What one module calls. The lists only grow at their heads, and take no lock.
struct Binding {
  Module module;
  const Runtime* runtime;  // Null if the module has none.
  const Binding* next;
};

struct KnownRuntime {
  Runtime runtime;
  const KnownRuntime* next;
};

// One that was loaded with the program serves all.
constinit std::atomic<const Runtime*> program_runtime{nullptr};
constinit std::atomic<const KnownRuntime*> known_runtimes{nullptr};
constinit std::atomic<const Binding*> bindings{nullptr};
constinit std::atomic<std::uint64_t> known_unloads{0};

/// Null if there is no memory.
template <class Node>
const Node* push(std::atomic<const Node*>& head, const Node& value) {
  auto* node = static_cast<Node*>(std::malloc(sizeof(Node)));
  if (node == nullptr) return nullptr;
  std::construct_at(node, value);
  while (!head.compare_exchange_weak(node->next, node)) {
  }
  return node;
}

/// What `dlsym` finds in `scope`, apart from the hooks themselves.
void* find_in(void* scope, std::string_view name) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals.
  void* const found = dlsym(scope, name.data());
  dlerror();  // The program is not to hear of our failed searches.
  return found != nullptr && module_at(&bindings).contains(found) ? nullptr : found;
}

/// `find(name)` gives each entry. Null if there is none.
template <class Find>
const Runtime* make_runtime(Find find) {
  // A library of stubs, for serial programs, has only locks.
  if (find("GOMP_parallel") == nullptr && find("__kmpc_fork_call") == nullptr &&
      find("omp_set_lock") == nullptr && find("omp_set_lock_") == nullptr)
    return nullptr;
  Runtime runtime;
  std::ranges::transform(entry_names, runtime.entries.begin(), find);
  for (const KnownRuntime* known = known_runtimes; known != nullptr; known = known->next) {
    if (known->runtime.entries == runtime.entries) return &known->runtime;
  }
  runtime.has_ompt = module_at(runtime.entries.front()).contains(find("__kmpc_barrier"));
  for (Module kept; const void* entry : runtime.entries) {
    if (entry == nullptr || kept.contains(entry)) continue;
    kept = module_at(entry);
    dlopen(kept.path, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  }
  const KnownRuntime* known = push(known_runtimes, {runtime, nullptr});
  return known != nullptr ? &known->runtime : nullptr;
}

/// The loader looks in the global scope as it was when the module came, and then among the module's own
/// libraries.
const Runtime* runtime_of(const Module& module) {
  void* const handle = module.path[0] != '\0' ? dlopen(module.path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  const Runtime* const runtime = make_runtime([&](std::string_view name) {
    void* const global = find_in(RTLD_NEXT, name);
    void* const own = handle != nullptr ? find_in(handle, name) : nullptr;
    return own == nullptr || (global != nullptr && module_at(global).position < module.position) ? global
                                                                                                 : own;
  });
  if (handle != nullptr) dlclose(handle);
  return runtime;
}

const Runtime* bound_runtime(const void* code) {
  for (const Binding* binding = bindings; binding != nullptr; binding = binding->next) {
    if (binding->module.contains(code)) return binding->runtime;
  }
  const Module module = module_at(code);
  if (module.path == nullptr) return nullptr;
  if (bindings == nullptr) known_unloads = loader_counts().unloads;
  const Runtime* const runtime = runtime_of(module);
  // Tail calls seem to come from the runtime or from here. A worker must not have to look those up, as the
  // thread that it works for may hold the loader's lock.
  if (runtime != nullptr && runtime->has("GOMP_parallel")) {
    push(bindings, {module_at(runtime->entries.front()), nullptr, nullptr});
    push(bindings, {module_at(&bindings), nullptr, nullptr});
  }
  push(bindings, {module, runtime, nullptr});
  return runtime;
}

/// A linker leaves the runtime out of a program whose every call the hooks take.
const Runtime& any_runtime_with(Entry entry) {
  static constexpr Runtime none;
  for (const KnownRuntime* known = known_runtimes; known != nullptr; known = known->next) {
    if (known->runtime.has(entry)) return known->runtime;
  }
  // Debian has libiomp5.so only in LLVM's development package.
  const bool is_llvm = entry_names[entry.index].starts_with("__kmpc");
  void* handle = dlopen(is_llvm ? "libiomp5.so" : "libgomp.so.1", RTLD_LAZY);
  if (handle == nullptr && is_llvm) handle = dlopen("libomp.so.5", RTLD_LAZY);
  const Runtime* const runtime =
      handle != nullptr ? make_runtime([handle](std::string_view name) { return find_in(handle, name); })
                        : nullptr;
  return runtime != nullptr ? *runtime : none;
}

[[gnu::constructor]] void find_program_runtime() {
  program_runtime = make_runtime([](std::string_view name) { return find_in(RTLD_NEXT, name); });
}

}  // namespace

void* Runtime::address_of(Entry entry) const {
  if (has(entry)) return entries[entry.index];
  const std::string_view name = entry_names[entry.index];
  dprintf(STDERR_FILENO, "symbol lookup error: undefined symbol: %.*s\n", static_cast<int>(name.size()),
          name.data());
  _exit(127);
}

const Runtime& runtime_for(Entry entry, const void* code, const Runtime* team_runtime) {
  const auto fits = [entry](const Runtime* runtime) { return runtime != nullptr && runtime->has(entry); };
  if (const Runtime* first = program_runtime.load(std::memory_order_acquire); fits(first)) return *first;
  if (const Runtime* bound = bound_runtime(code); fits(bound)) return *bound;
  return fits(team_runtime) ? *team_runtime : any_runtime_with(entry);
}

// Other threads may be reading the old list, so it is not freed.
void forget_unloaded_modules() {
  if (bindings == nullptr) return;
  const std::uint64_t unloads = loader_counts().unloads;
  if (known_unloads == unloads) return;
  bindings = nullptr;
  known_unloads = unloads;
}

}  // namespace debrief::openmp
