analysis_include = include_directories('include')
analysis_library = library(
  'debrief-analysis',
  'src/figures/activity.cc',
  'src/figures/comparison.cc',
  'src/figures/kind_table.cc',
  'src/figures/kinds.cc',
  'src/figures/noise.cc',
  'src/figures/recent.cc',
  'src/figures/regions.cc',
  'src/figures/summary.cc',
  'src/figures/warnings.cc',
  'src/findings/accounting.cc',
  'src/findings/findings.cc',
  'src/findings/suspects.cc',
  'src/findings/wording.cc',
  'src/graph/critical_path.cc',
  'src/graph/dependencies.cc',
  'src/graph/graph.cc',
  'src/graph/moment_graph.cc',
  'src/graph/parallelism.cc',
  'src/graph/shares.cc',
  'src/loading/decoded_response.cc',
  'src/loading/label_loader.cc',
  'src/loading/load_profile.cc',
  'src/loading/loader.cc',
  'src/loading/outside_threads.cc',
  'src/loading/pipeline.cc',
  'src/loading/process_placer.cc',
  'src/loading/region_loader.cc',
  'src/loading/resolver.cc',
  'src/loading/suspensions.cc',
  'src/loading/time_base.cc',
  'src/loading/track_loader.cc',
  'src/loading/window.cc',
  'src/packed_rows.cc',
  'src/prediction/machine.cc',
  'src/prediction/predictor.cc',
  'src/prediction/replay.cc',
  'src/prediction/replay_plan.cc',
  'src/profile.cc',
  'src/tables/dependencies_table.cc',
  'src/tables/operations_table.cc',
  'src/tables/regions_table.cc',
  'src/tables/report_tables.cc',
  'src/tables/tables.cc',
  'src/text.cc',
  include_directories: [analysis_include, include_directories('src')],
  override_options: client_options,
  dependencies: [profiling, boost_headers, fmt, threads],
  kwargs: library_options,
)
installed_libraries += analysis_library
analysis = declare_dependency(link_with: analysis_library, include_directories: analysis_include, dependencies: profiling)
meson.override_dependency('debrief-analysis', analysis)

if is_wheel
  subdir_done()
endif
install_subdir('include/debrief', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'debrief-analysis',
  libraries: [library_search_flags, '-ldebrief-analysis', has_static_libraries ? fmt : []],
  requires: 'debrief-profiling',
  description: 'Profiles, figures and critical paths from recordings',
)
