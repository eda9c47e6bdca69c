// What TAU's profiles and traces have in common.
#pragma once

#include <filesystem>
#include <set>

#include "profile.h"

inline constexpr std::string_view tau_root = ".TAU application";

/// A processor with its tasks and their regions, a channel, a device, or any other thread with regions.
struct TauThread {
  std::string name;
  Index track = none;
  std::vector<Index> region_threads{};
};

/// By node. TAU's readers stop at a gap in either number, so each node up to the last has at least one
/// thread.
std::vector<std::vector<TauThread>> tau_threads(const Profile& profile);

/// TAU has no escapes, so what its readers would take for syntax is replaced.
class TauNames {
 public:
  explicit TauNames(const Profile& profile);

  std::string of(const std::string& name);
  /// As in "TAU_IO|TAU_FIELD".
  static std::string groups(std::string_view list);
  std::string groups_of_kind(const std::string& name) const;
  /// Says on stderr how many names were changed.
  void report() const;

 private:
  std::map<std::string, std::string> kind_groups_;
  std::set<std::string> changed_;
};

/// Makes the directory if need be. Throws if it has files with one of these prefixes, which TAU would mix
/// with the new.
std::filesystem::path prepare_directory(const std::string& path,
                                        std::initializer_list<std::string_view> prefixes);
