#include <debrief/analysis/text.h>
#include <fmt/format.h>

#include "loading/loader.h"

namespace debrief::analysis {

namespace {

/// Each real row takes some bytes of the file, if only for its times. Refusing more keeps a small file from
/// filling the memory.
void check_size(const Profile& profile, std::size_t rows, std::uintmax_t file_bytes) {
  if (rows > 1'000'000 + 8 * file_bytes)
    throw DecodeError(fmt::format("{:?} unpacks to more than any real run of its size could", profile.path));
}

void read_into(Profile& profile, const std::string& path, ProcessPlacer& placer, const LoadOptions& options) {
  RecordingReader reader(path);
  profile.path = valid_utf8(path);
  Loader loader(profile, placer, options);
  std::uint64_t malformed = 0;
  const auto add_response = [&](const ProfilingResponse& response) {
    try {
      loader.add(response);
    } catch (const DecodeError&) {
      ++malformed;
    }
  };
  const auto begin_chunk = [&](const RecordedProcess& process) {
    if (options.progress) options.progress(reader.fraction_read());
    check_size(profile, loader.row_count(), reader.size());
    loader.begin(process);
  };
  reader.read({.response = add_response,
               .link = [&](const EventLink& link) { loader.add(link); },
               .region = [&](const RegionEvent& event) { loader.add(event); },
               .process = begin_chunk,
               .callback = [&](const RecordedCallback& call) { loader.add(call); }});
  placer.finish(reader.processes());
  loader.finish();
  profile.gaps = reader.gaps();
  if (malformed != 0) profile.gaps.push_back(fmt::format("{} of the responses are malformed", malformed));
  profile.is_damaged = reader.is_damaged() || malformed != 0;
}

}  // namespace

std::shared_ptr<const Profile> load_profile(const std::string& path, const LoadOptions& options) {
  auto profile = std::make_shared<Profile>();
  ProcessPlacer placer(*profile, {});
  read_into(*profile, path, placer, options);
  if (placer.has_misplaced()) {
    *profile = Profile();
    ProcessPlacer informed(*profile, placer.job_nodes());
    read_into(*profile, path, informed, options);
  }
  return profile;
}

}  // namespace debrief::analysis
