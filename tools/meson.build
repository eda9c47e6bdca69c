bench_tbb = dependency('tbb', include_type: 'system', required: get_option('benchmarks'))
starpu = dependency('starpu-1.4', 'starpu-1.3', include_type: 'system', required: get_option('benchmarks'))
if bench_tbb.found() and starpu.found()
  executable(
    'debrief-bench',
    'bench/data_workloads.cc',
    'bench/embedded_workloads.cc',
    'bench/main.cc',
    'bench/peers.cc',
    'bench/realm_workload.cc',
    'bench/task_workloads.cc',
    dependencies: [realm, boost_headers, cli11, fmt, starpu, bench_tbb],
  )
endif
