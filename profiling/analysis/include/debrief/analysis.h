/// @file
/// Turns a recording into figures. It prints nothing. docs/analysis.md is its guide.
///
///     namespace analysis = debrief::analysis;
///     const std::shared_ptr<const analysis::Profile> profile = analysis::load_profile("run.debrief");
///     for (const analysis::KindFigures& kind : analysis::summarize(*profile).kinds)
///       use(kind.name, kind.median);
///
///     const analysis::Graph graph(profile);
///     if (const auto parallelism = analysis::find_parallelism(graph)) use(parallelism->span);
#pragma once

#include <debrief/analysis/activity.h>
#include <debrief/analysis/comparison.h>
#include <debrief/analysis/critical_path.h>
#include <debrief/analysis/findings.h>
#include <debrief/analysis/graph.h>
#include <debrief/analysis/kind_table.h>
#include <debrief/analysis/prediction.h>
#include <debrief/analysis/profile.h>
#include <debrief/analysis/recent.h>
#include <debrief/analysis/summary.h>
#include <debrief/analysis/tables.h>
#include <debrief/analysis/text.h>
#include <debrief/analysis/warnings.h>
