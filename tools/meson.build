subdir('command')
command = executable(
  'debrief',
  command_sources,
  page_sources,
  include_directories: 'command',
  dependencies: [debrief, boost_headers, cli11, fmt, json, sodium, zlib],
  install: true,
)

bench_tbb = dependency('tbb', include_type: 'system', required: get_option('benchmarks'))
starpu = dependency('starpu-1.4', 'starpu-1.3', include_type: 'system', required: get_option('benchmarks'))
get_option('benchmarks').require(papi.found(), error_message: 'it needs PAPI')
if bench_tbb.found() and starpu.found() and papi.found()
  executable(
    'debrief-bench',
    'bench/bare_transport.cc',
    'bench/counter_workload.cc',
    'bench/data_workloads.cc',
    'bench/embedded_workloads.cc',
    'bench/main.cc',
    'bench/node_workloads.cc',
    'bench/peers.cc',
    'bench/realm_workload.cc',
    'bench/recording_workloads.cc',
    'bench/task_workloads.cc',
    cpp_args: '-DDEBRIEF_HAS_MPI=@0@'.format(mpi.found()),
    dependencies: [realm, boost_headers, cli11, fmt, papi, starpu, bench_tbb],
  )
endif
