common = {'override_options': client_options, 'build_by_default': examples.allowed()}

arguments = declare_dependency(
  link_with: static_library(
    'arguments',
    'common/arguments.cc',
    dependencies: cli11,
    override_options: ['optimization=0'],
    build_by_default: false,
  ),
  include_directories: '.',
)

if examples.allowed()
  compress = executable(
    'debrief-compress',
    'compress/main.cc',
    'compress/pipeline.cc',
    'compress/summary.cc',
    cpp_args: define_sources,
    dependencies: [debrief, arguments, fmt, zstd],
    kwargs: common,
  )
  cholesky = executable(
    'debrief-cholesky',
    'cholesky/main.cc',
    # -O2 leaves the kernels scalar.
    link_with: static_library('kernels', 'cholesky/kernels.cc', dependencies: debrief, override_options: ['optimization=3']),
    dependencies: [debrief, arguments, fmt],
    kwargs: common,
  )
endif

tbb = dependency('tbb', include_type: 'system', required: examples)
if tbb.found()
  asio_example = executable('debrief-asio', 'asio/main.cc', dependencies: [profiling, boost_headers, arguments, fmt, threads], kwargs: common)
  tbb_example = executable('debrief-tbb', 'tbb/main.cc', dependencies: [profiling, arguments, fmt, tbb], kwargs: common)
endif

counters_example = executable('debrief-counters', 'counters/main.cc', dependencies: [debrief, arguments, fmt], kwargs: common)
balance_example = executable('debrief-balance', 'balance/main.cc', dependencies: [debrief, arguments, fmt], kwargs: common)
tune_example = executable('debrief-tune', 'tune/main.cc', dependencies: [debrief, arguments, fmt], kwargs: common)
adapt_example = executable(
  'debrief-adapt',
  'adapt/main.cc',
  link_with: static_library('sorts', 'adapt/sorts.cc', override_options: ['optimization=2'], build_by_default: false),
  dependencies: [debrief, arguments, fmt],
  kwargs: common,
)
if opencl.found()
  gpu_example = executable('debrief-gpu', 'gpu/main.cc', dependencies: [debrief, arguments, fmt], kwargs: common)
endif
gomp = dependency('openmp', required: false)
if gomp.found()
  # With line tables alone, clang does not say which function a task is in.
  openmp_example = executable('debrief-openmp', 'openmp/main.cc', cpp_args: '-g', dependencies: gomp, kwargs: common)
endif
