// The host's versions of the kernels of the tests and the benchmark.
#include "twins.h"

#include <cxxabi.h>

#include <cstdlib>
#include <map>

namespace stand_in {
namespace {

Step nothing() {
  return [](Nanoseconds start, Nanoseconds& end) {
    end = start + 1;
    return Progress::ENDED;
  };
}

Step add(char* first, long stride, std::size_t count, int amount) {
  return [=](Nanoseconds, Nanoseconds&) {
    for (std::size_t i = 0; i < count; ++i) *reinterpret_cast<int*>(first + i * stride) += amount;
    return Progress::ENDED;
  };
}

Step copy(int* target, const int* source) {
  return [=](Nanoseconds, Nanoseconds&) {
    *target = *source;
    return Progress::ENDED;
  };
}

Step spin(long long length, long long* took) {
  return [=](Nanoseconds start, Nanoseconds& end) {
    if (end < start + length) return Progress::RUNNING;
    end = start + std::max(length, 1LL);
    if (took != nullptr) *took = length;
    return Progress::ENDED;
  };
}

Step gated(int* gate, bool fails) {
  return [=](Nanoseconds, Nanoseconds& end) {
    if (std::atomic_ref(*gate) == 0) return Progress::RUNNING;
    end = std::max(end, now());
    return fails ? Progress::FAULTED : Progress::ENDED;
  };
}

template <class... Arguments>
Step unpack(Step (*kernel)(Arguments...), [[maybe_unused]] void** arguments) {
  return [&]<std::size_t... Indices>(std::index_sequence<Indices...>) {
    return kernel(*static_cast<Arguments*>(arguments[Indices])...);
  }
  (std::index_sequence_for<Arguments...>());
}

template <auto Kernel>
Step twin(void** arguments) {
  return unpack(Kernel, arguments);
}

}  // namespace

Twin find_twin(const char* name) {
  const std::map<std::string, Twin> twins = {
      {"nothing()", twin<nothing>},
      {"add(char*, long, unsigned long, int)", twin<add>},
      {"copy(int*, int const*)", twin<copy>},
      {"spin(long long, long long*)", twin<spin>},
      {"gated(int const volatile*, bool)", twin<gated>},
  };
  char* demangled = abi::__cxa_demangle(name, nullptr, nullptr, nullptr);
  std::string signature = demangled != nullptr ? demangled : name;
  std::free(demangled);
  if (const std::size_t scope = signature.rfind("::"); scope != std::string::npos)
    signature.erase(0, scope + 2);
  return twins.contains(signature) ? twins.at(signature) : nullptr;
}

}  // namespace stand_in
