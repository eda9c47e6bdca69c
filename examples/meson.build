zstd = dependency('libzstd', include_type: 'system', required: get_option('examples'))
if zstd.found()
  compress = executable(
    'debrief-compress',
    'compress/main.cc',
    'compress/pipeline.cc',
    'compress/summary.cc',
    cpp_args: '-DDEBRIEF_SOURCES="@0@"'.format(meson.project_source_root()),
    dependencies: [debrief, cli11, fmt, zstd],
  )
endif
