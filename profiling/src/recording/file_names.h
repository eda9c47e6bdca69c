// The files that lie beside a recording.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace debrief::detail {

std::string absolute_path(const std::string& path);
/// The absolute path of the file itself, which need not exist. It stops at a name for a descriptor.
std::string follow_links(const std::string& path);
/// Whether the result of `follow_links` stands for an open file, as that of /dev/stdout does.
bool names_descriptor(const std::string& file);
/// Whether it is a pipe or a device.
bool is_stream(const std::string& path);

/// As in run.2.debrief.
std::string numbered_name(const std::string& file, unsigned number);
/// The numbered files of `file` that exist, in no order.
std::vector<std::string> numbered_files(const std::string& file);

std::string part_name(const std::string& file, std::uint64_t run, std::string host);
/// The run's parts of `file` that exist, in order of name.
std::vector<std::string> part_files(const std::string& file, std::uint64_t run);

/// A hidden name for a file that is about to become `file`.
std::string hidden_name(const std::string& file, std::uint64_t number, std::string_view purpose);

}  // namespace debrief::detail
