json = dependency('nlohmann_json', version: '>=3.11', include_type: 'system')
zlib = dependency('zlib', include_type: 'system')
cpp.has_header('protozero/pbf_writer.hpp', required: true)

subdir('page')
page_sources = custom_target(
  input: ['page/page.html', 'page/page.css', page_scripts],
  output: 'page_sources.h',
  command: [find_program('embed_page.sh'), '@INPUT@'],
  capture: true,
)

command_sources = files(
  'analysis/activity.cc',
  'analysis/critical_path.cc',
  'analysis/graph.cc',
  'analysis/graph_builder.cc',
  'analysis/loader.cc',
  'analysis/path_report.cc',
  'analysis/profile.cc',
  'analysis/report.cc',
  'diff.cc',
  'doctor.cc',
  'dump.cc',
  'export/arrows.cc',
  'export/chrome.cc',
  'export/csv.cc',
  'export/perfetto.cc',
  'export/trace.cc',
  'launch.cc',
  'main.cc',
  'output/file.cc',
  'output/page.cc',
  'output/progress.cc',
  'output/report_text.cc',
  'output/text.cc',
  'report.cc',
  'run.cc',
)
