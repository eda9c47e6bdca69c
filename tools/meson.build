bench_tbb = dependency('tbb', include_type: 'system', required: get_option('benchmarks'))
starpu = dependency('starpu-1.4', 'starpu-1.3', include_type: 'system', required: get_option('benchmarks'))
get_option('benchmarks').require(papi.found(), error_message: 'it needs PAPI')
if bench_tbb.found() and starpu.found() and papi.found()
  executable(
    'debrief-bench',
    'bench/counter_workload.cc',
    'bench/data_workloads.cc',
    'bench/embedded_workloads.cc',
    'bench/main.cc',
    'bench/peers.cc',
    'bench/realm_workload.cc',
    'bench/task_workloads.cc',
    dependencies: [realm, boost_headers, cli11, fmt, papi, starpu, bench_tbb],
  )
endif
