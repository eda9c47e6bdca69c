#pragma once

#include <debrief/runtime/gpu.h>
#include <dlfcn.h>

/// Declares a member that calls the function of that name. CUDA's headers turn names into versioned ones by
/// macro, and the second step lets that happen before the name becomes a text.
#define DEBRIEF_IMPORT(function) DEBRIEF_IMPORT_EXPANDED(function)
// NOLINTBEGIN(bugprone-macro-parentheses): a name.
#define DEBRIEF_IMPORT_EXPANDED(function) \
  decltype(&::function) function = find<decltype(&::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)

namespace debrief::detail::cu {

/// A library that is loaded when it is needed, so that a program starts without it, and then for good.
class Library {
 protected:
  /// These two throw `DeviceError`.
  explicit Library(const std::string& file) : handle_(checked(dlopen(file.c_str(), RTLD_NOW))) {}
  template <class Pointer>
  Pointer find(const char* name) const {
    return reinterpret_cast<Pointer>(checked(dlsym(handle_, name)));
  }

 private:
  static void* checked(void* result) {
    if (result == nullptr) throw DeviceError(dlerror());
    return result;
  }

  void* handle_;
};

}  // namespace debrief::detail::cu
