#pragma once

#include <debrief/runtime/gpu.h>
#include <dlfcn.h>

/// Declares a member that points to the library's function of that name. CUDA's headers map names to
/// versioned ones by macro, so a second macro lets the name expand before it is stringified.
#define DEBRIEF_IMPORT(function) DEBRIEF_IMPORT_EXPANDED(function)
// NOLINTBEGIN(bugprone-macro-parentheses): a name.
#define DEBRIEF_IMPORT_EXPANDED(function) \
  decltype(&::function) function = find<decltype(&::function)>(#function)
// NOLINTEND(bugprone-macro-parentheses)

namespace debrief::detail::cu {

/// A shared library that is loaded on demand, so that a program can start without it. It is never unloaded.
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
