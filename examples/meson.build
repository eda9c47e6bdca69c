zstd = dependency('libzstd', include_type: 'system', required: get_option('examples'))
if zstd.found()
  compress = executable(
    'debrief-compress',
    'compress/main.cc',
    'compress/pipeline.cc',
    'compress/summary.cc',
    cpp_args: define_sources,
    dependencies: [debrief, cli11, fmt, zstd],
  )
  cholesky = executable(
    'debrief-cholesky',
    'cholesky/kernels.cc',
    'cholesky/main.cc',
    cpp_args: cpp.get_supported_arguments('-fvect-cost-model=dynamic'),  # Or -O2 leaves the kernels scalar.
    dependencies: [debrief, cli11, fmt],
  )
endif
