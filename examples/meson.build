if examples.allowed()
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
    override_options: ['optimization=3'],  # -O2 leaves the kernels scalar.
    dependencies: [debrief, cli11, fmt],
  )
endif

tbb = dependency('tbb', include_type: 'system', required: examples)
if tbb.found()
  asio_example = executable('debrief-asio', 'asio/main.cc', dependencies: [profiling, boost_headers, cli11, fmt, threads])
  tbb_example = executable('debrief-tbb', 'tbb/main.cc', dependencies: [profiling, cli11, fmt, tbb])
endif

wanted = examples.allowed()
counters_example = executable('debrief-counters', 'counters/main.cc', dependencies: [debrief, cli11, fmt], build_by_default: wanted)
balance_example = executable('debrief-balance', 'balance/main.cc', dependencies: [debrief, cli11, fmt], build_by_default: wanted)
tune_example = executable('debrief-tune', 'tune/main.cc', dependencies: [debrief, cli11, fmt], build_by_default: wanted)
if opencl.found()
  gpu_example = executable('debrief-gpu', 'gpu/main.cc', dependencies: [debrief, cli11, fmt], build_by_default: wanted)
endif
