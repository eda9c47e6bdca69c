// When each track was busy, and how many operations were queued.
#pragma once

#include "analysis/profile.h"

struct Activity {
  struct OfTrack {
    std::uint64_t operations = 0;
    Timestamp busy_time = 0;
    std::vector<double> busy;  ///< For each bin, the fraction in which anything ran.
  };

  std::vector<OfTrack> tracks;
  std::vector<double>
      queued;  ///< For each bin, the mean number of operations that were ready and not started.
};

/// The bins are equal parts of the elapsed time. There are fewer if there are very many tracks.
Activity find_activity(const Profile& profile, std::size_t most_bins);
