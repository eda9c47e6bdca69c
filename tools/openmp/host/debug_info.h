// What a module's symbols and debug information say about an address of its code.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "modules.h"

struct Dwfl;

namespace debrief::openmp {

/// The two sorts of address by which a runtime names a construct.
enum class CodeRole : std::uint8_t {
  BODY,  ///< The start of a function that the compiler has made of the construct's body.
  CALL,  ///< The return address of a call of the runtime.
};

struct CodePlace {
  std::string function{};  ///< As in the source, without its parameters. Empty if it is not known.
  std::string file{};      ///< Empty without debug information.
  std::uint32_t line = 0;
  std::string offset{};  ///< As in "libsolver.so+0x1a2b".
};

/// It keeps the files that it has read mapped. It never uses the network. Not thread-safe.
class DebugInfo {
 public:
  /// Throws `std::bad_alloc`.
  CodePlace describe(const void* address, CodeRole role);
  /// Call it when a module has been unloaded, since another may take its place.
  void forget_modules() { modules_.clear(); }

 private:
  struct Close {
    void operator()(Dwfl* session) const;
  };

  std::map<std::uintptr_t, std::unique_ptr<Dwfl, Close>> modules_;  // By their first addresses.
};

}  // namespace debrief::openmp
