catch2 = dependency('catch2', include_type: 'system', required: get_option('tests'))
rapidcheck = cpp.find_library('rapidcheck', required: get_option('tests'))
if not (catch2.found() and rapidcheck.found())
  subdir_done()
endif

# Test code is large and does little work of its own, so optimising it would only slow the build.
test_options = ['optimization=0']
test_main = static_library('test-main', 'support/main.cc', dependencies: catch2, override_options: test_options)
harness = static_library('harness', 'support/harness.cc', dependencies: [catch2, debrief], override_options: test_options)

suites = {
  'profiling': [
    [profiling, boost_headers, rapidcheck, threads],
    files(
      'profiling/asio_test.cc',
      'profiling/clock_test.cc',
      'profiling/collection_test.cc',
      'profiling/mailbox_test.cc',
      'profiling/profiled_test.cc',
      'profiling/request_test.cc',
      'profiling/response_test.cc',
      'profiling/round_trip_test.cc',
    ),
  ],
  'runtime': [
    [debrief, rapidcheck, declare_dependency(link_with: harness)],
    files(
      'runtime/allocator_test.cc',
      'runtime/barrier_test.cc',
      'runtime/budget_test.cc',
      'runtime/cancel_test.cc',
      'runtime/config_test.cc',
      'runtime/delivery_test.cc',
      'runtime/event_test.cc',
      'runtime/failure_test.cc',
      'runtime/graph_test.cc',
      'runtime/hold_test.cc',
      'runtime/instance_test.cc',
      'runtime/layout_test.cc',
      'runtime/measurement_test.cc',
      'runtime/misuse_test.cc',
      'runtime/outcome_test.cc',
      'runtime/scheduler_test.cc',
      'runtime/shutdown_test.cc',
      'runtime/standing_test.cc',
      'runtime/subgraph_test.cc',
      'runtime/table_test.cc',
      'runtime/task_test.cc',
      'runtime/transfer_model_test.cc',
      'runtime/transfer_test.cc',
    ),
  ],
  'realm': [
    [realm],
    files(
      'realm/data_test.cc',
      'realm/event_test.cc',
      'realm/profiling_test.cc',
      'realm/start_up_test.cc',
      'realm/task_test.cc',
      'realm/utility_test.cc',
    ),
  ],
  'allocation': [[debrief], files('runtime/allocation_test.cc')],
}
foreach name, suite : suites
  program = executable(
    name + '-tests',
    suite[1],
    cpp_args: define_sources,
    link_with: test_main,
    dependencies: [catch2, suite[0]],
    override_options: test_options,
  )
  test(name, program, args: ['--warn', 'NoAssertions'], timeout: 1800)
endforeach

if zstd.found()
  test('compress', find_program('programs/compress_test.sh'), args: compress, timeout: 600)
  test('cholesky', find_program('programs/cholesky_test.sh'), args: cholesky, timeout: 600)
endif
if tbb.found()
  test('asio', find_program('programs/asio_test.sh'), args: asio_example, timeout: 600)
  # ThreadSanitizer cannot see the synchronisation inside oneTBB's library.
  if get_option('b_sanitize') != 'thread'
    test('tbb', find_program('programs/tbb_test.sh'), args: tbb_example, timeout: 600)
  endif
endif
# Clients are built with pkg-config's flags alone, which cannot link a sanitized library.
if get_option('b_sanitize') == 'none' and not meson.is_subproject()
  test(
    'install',
    find_program('programs/install_test.sh'),
    args: [meson.project_source_root(), meson.project_build_root()],
    env: {'CXX': ' '.join(cpp.cmd_array())},
    depends: [profiling_library, runtime_library, realm_library],
    timeout: 600,
  )
endif
