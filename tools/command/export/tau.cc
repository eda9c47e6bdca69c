#include "export/tau.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "output/text.h"

std::vector<std::vector<TauThread>> tau_threads(const Profile& profile) {
  std::vector<std::vector<TauThread>> nodes(1);
  const auto threads_of = [&](debrief::NodeId node) -> std::vector<TauThread>& {
    nodes.resize(std::max<std::size_t>(nodes.size(), node + 1U));
    return nodes[node];
  };
  std::vector<std::vector<Index>> inside_tracks(profile.tracks.size());
  for (Index index = 0; const RegionThread& thread : profile.regions.threads) {
    if (thread.track != none) {
      inside_tracks[thread.track].push_back(index);
    } else {
      threads_of(thread.node).push_back({thread.name, none, {index}});
    }
    ++index;
  }
  for (auto index = static_cast<Index>(inside_tracks.size()); index-- != 0;) {
    std::vector<TauThread>& threads = threads_of(profile.tracks[index].node);
    threads.insert(threads.begin(), {profile.tracks[index].name, index, inside_tracks[index]});
  }
  for (std::vector<TauThread>& threads : nodes) {
    if (threads.empty()) threads.push_back({"nothing was recorded"});
  }
  return nodes;
}

TauNames::TauNames(const Profile& profile) {
  for (const debrief::RecordedProcess& process : profile.processes)
    kind_groups_.insert(process.task_kind_groups.begin(), process.task_kind_groups.end());
}

std::string TauNames::of(const std::string& name) {
  constexpr std::size_t longest = 400;  // So that the longest call path fits in a row of 64 KiB.
  std::string text = valid_utf8(name.substr(0, longest));
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' '; }, ' ');
  std::ranges::replace(text, '"', '\'');
  text = ' ' + text + ' ';  // A call path puts spaces around a name, and they can complete a mark.
  // "=>" separates the names of a call path, and Hatchet takes the others for places in the source. " C " is
  // there twice because its matches can overlap.
  for (const auto& [syntax, harmless] :
       {std::pair{"=>", "->"}, {" C ", " C_ "}, {" C ", " C_ "}, {"[@]", "(@)"}, {"[{", "({"}})
    boost::replace_all(text, syntax, harmless);
  const std::size_t first = text.find_first_not_of(' ');
  text =
      first != std::string::npos ? text.substr(first, text.find_last_not_of(' ') + 1 - first) : "(unnamed)";
  if (text == tau_root) text += '_';
  if (text != name) changed_.insert(name);
  return text;
}

std::string TauNames::groups(std::string_view list) {
  std::string text = "TAU_";
  for (const unsigned char letter : list.empty() ? "default" : list.substr(0, 1024))
    text += letter == '+'
                ? "|TAU_"
                : std::string(1, std::isalnum(letter) != 0 ? static_cast<char>(std::toupper(letter)) : '_');
  return text;
}

std::string TauNames::groups_of_kind(const std::string& name) const {
  const auto found = kind_groups_.find(name);
  return groups(found != kind_groups_.end() ? found->second : "");
}

void TauNames::report() const {
  if (changed_.empty()) return;
  say(fmt::format("changed {} that TAU could not have read, such as {}", counted(changed_.size(), "name"),
                  one_line(changed_.begin()->substr(0, 100))));
}

std::filesystem::path prepare_directory(const std::string& path,
                                        std::initializer_list<std::string_view> prefixes) {
  if (path == "-") throw std::runtime_error("TAU's formats need a directory, and cannot go to stdout");
  if (std::error_code error; !std::filesystem::create_directories(path, error) && error)
    throw std::runtime_error(fmt::format("cannot make the directory {:?}: {}", path, error.message()));
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(path)) {
    const std::string name = entry.path().filename();
    if (std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }))
      throw std::runtime_error(
          fmt::format("{:?} has {:?} already, which TAU would mix with the new files", path, name));
  }
  return path;
}
