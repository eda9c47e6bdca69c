zlib = dependency('zlib', include_type: 'system')
has_protozero = cpp.has_header('protozero/pbf_writer.hpp', required: get_option('perfetto'))

subdir('page')
page_sources = custom_target(
  input: ['page/page.html', 'page/page.css', page_scripts],
  output: 'page_sources.h',
  command: [find_program('embed_page.sh'), '@INPUT@'],
  capture: true,
)

command_sources = files(
  'diff.cc',
  'doctor.cc',
  'dump.cc',
  'export.cc',
  'export/chrome.cc',
  'export/csv.cc',
  'export/formats.cc',
  'export/nesting.cc',
  has_protozero ? 'export/perfetto.cc' : [],
  'export/region_lanes.cc',
  'export/tau.cc',
  'export/tau_profile.cc',
  'export/tau_trace.cc',
  'export/trace.cc',
  'launch.cc',
  'openmp.cc',
  'output/comparison_json.cc',
  'output/comparison_text.cc',
  'output/file.cc',
  'output/page.cc',
  'output/page_operations.cc',
  'output/progress.cc',
  'output/report_json.cc',
  'output/report_text.cc',
  'output/text.cc',
  'predict.cc',
  'profile.cc',
  'quantities.cc',
  'report.cc',
  'run.cc',
  'top.cc',
)
