// The analysis library. The command presents its results, and uses its names without qualification.
#pragma once

#include <debrief/analysis.h>

// Named one by one, since a using-directive would make `detail` ambiguous in the files compiled with this
// one.
using debrief::Duration;
using debrief::Timestamp;
using debrief::analysis::Accounts;
using debrief::analysis::Activity;
using debrief::analysis::CallFigures;
using debrief::analysis::CallPathFigures;
using debrief::analysis::Cause;
using debrief::analysis::Change;
using debrief::analysis::ComparedRuns;
using debrief::analysis::Comparison;
using debrief::analysis::CounterFigures;
using debrief::analysis::CounterValue;
using debrief::analysis::CriticalPath;
using debrief::analysis::Dependencies;
using debrief::analysis::Dependency;
using debrief::analysis::DeviceWork;
using debrief::analysis::EventKey;
using debrief::analysis::Failure;
using debrief::analysis::Finding;
using debrief::analysis::Graph;
using debrief::analysis::Index;
using debrief::analysis::Kind;
using debrief::analysis::KindComparison;
using debrief::analysis::KindCounter;
using debrief::analysis::KindFigures;
using debrief::analysis::KindGain;
using debrief::analysis::MeanCounts;
using debrief::analysis::MemoryFigures;
using debrief::analysis::MemoryUse;
using debrief::analysis::MessageFigures;
using debrief::analysis::never;
using debrief::analysis::NoCriticalPath;
using debrief::analysis::none;
using debrief::analysis::Operation;
using debrief::analysis::Parallelism;
using debrief::analysis::Placement;
using debrief::analysis::Predictor;
using debrief::analysis::ProcessFigures;
using debrief::analysis::Profile;
using debrief::analysis::RegionComparison;
using debrief::analysis::RegionFigures;
using debrief::analysis::RegionPoint;
using debrief::analysis::RegionRow;
using debrief::analysis::RegionSpan;
using debrief::analysis::RegionTables;
using debrief::analysis::RegionThread;
using debrief::analysis::RunningTotal;
using debrief::analysis::SampleFigures;
using debrief::analysis::ScalingPoint;
using debrief::analysis::Scenario;
using debrief::analysis::Slowdown;
using debrief::analysis::Summary;
using debrief::analysis::Suspension;
using debrief::analysis::TagValue;
using debrief::analysis::TimeSplit;
using debrief::analysis::TotalDuration;
using debrief::analysis::Track;
using debrief::analysis::TrackFigures;
using debrief::analysis::TransferFigures;
using debrief::analysis::UnfinishedFigures;
using debrief::analysis::Via;
using debrief::analysis::Warning;
using debrief::analysis::Window;

/// `load_profile`, with a progress bar.
std::shared_ptr<const Profile> read_profile(const std::string& path, debrief::analysis::LoadOptions options);

/// For each operation, whether it is on the critical path. None is if there is no such path.
std::vector<bool> critical_operations(const Graph& graph);

/// Absent for a step between operations.
std::optional<Operation> operation_of(const Profile& profile, const CriticalPath::Step& step);

/// The id by which the process of `operation` knew `event`, in hexadecimal. Empty for no event.
std::string event_text(const Profile& profile, const Operation& operation, EventKey event);
