subdir('fuzz')
subdir('soak')

catch2 = dependency('catch2', include_type: 'system', required: tests)
rapidcheck = cpp.find_library('rapidcheck', required: tests)
if not (catch2.found() and rapidcheck.found())
  subdir_done()
endif

# Test code is large and does little work of its own, so optimising it would only slow the build.
test_options = ['optimization=0']
test_main = static_library('test-main', 'support/main.cc', dependencies: catch2, override_options: test_options)
harness = declare_dependency(
  link_with: static_library(
    'harness',
    'support/harness.cc',
    'support/transfer_model.cc',
    dependencies: [catch2, debrief],
    override_options: test_options,
  ),
  dependencies: [debrief, rapidcheck],
)
test_environment = {
  'COMMAND': command.full_path(),
  'POCL_DEVICES': 'pthread pthread',  # Two, for transfers between devices.
  'POCL_CACHE_DIR': meson.current_build_dir() / 'pocl-cache',
  'LSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'support/leaks.supp',
  'TSAN_OPTIONS': 'suppressions=' + meson.current_source_dir() / 'support/races.supp',
}

# These cannot be compiled together with the other files of their programs.
apart = {}
foreach name, parts : {'no-regions': ['profiling/no_regions.cc', profiling], 'cluster-realm': ['cluster/realm_test.cc', realm]}
  library = static_library(name, parts[0], dependencies: [catch2, parts[1]], override_options: test_options)
  apart += {name: declare_dependency(link_whole: library)}
endforeach

# Clang links a sanitizer's own `operator new` into a C++ program, which then cannot replace it. So link as for C.
own_operator_new = declare_dependency(link_args: cpp.get_id() == 'clang' ? ['--driver-mode=gcc', '-lstdc++', '-lm'] : [])

# For each program: its dependencies, its sources, and the tags of cases that each need a process of their own.
suites = {
  'profiling': [
    [profiling, boost_headers, rapidcheck, threads, apart['no-regions']],
    files(
      'profiling/asio_test.cc',
      'profiling/clock_test.cc',
      'profiling/collection_test.cc',
      'profiling/host_test.cc',
      'profiling/mailbox_test.cc',
      'profiling/meter_test.cc',
      'profiling/process_test.cc',
      'profiling/profiled_test.cc',
      'profiling/recording_sink_test.cc',
      'profiling/recording_test.cc',
      'profiling/region_test.cc',
      'profiling/request_test.cc',
      'profiling/response_test.cc',
      'profiling/round_trip_test.cc',
      'profiling/tuner_test.cc',
    ),
  ],
  'learning': [[profiling, threads], files('profiling/cost_model_test.cc', 'profiling/statistics_test.cc')],
  'runtime': [
    [harness],
    files(
      'runtime/allocator_test.cc',
      'runtime/barrier_test.cc',
      'runtime/blocked_test.cc',
      'runtime/budget_test.cc',
      'runtime/cancel_test.cc',
      'runtime/config_test.cc',
      'runtime/delivery_test.cc',
      'runtime/event_test.cc',
      'runtime/failure_test.cc',
      'runtime/field_type_test.cc',
      'runtime/graph_test.cc',
      'runtime/hold_test.cc',
      'runtime/instance_test.cc',
      'runtime/label_test.cc',
      'runtime/layout_test.cc',
      'runtime/measurement_test.cc',
      'runtime/misuse_test.cc',
      'runtime/outcome_test.cc',
      'runtime/promise_cycle_test.cc',
      'runtime/overflow_test.cc',
      'runtime/recording_test.cc',
      'runtime/region_test.cc',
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
  'transport': [[transport, sodium], files('transport/frames_test.cc', 'transport/tcp_test.cc')],
  'cluster': [
    [harness, realm, mpi, apart['cluster-realm']],
    files(
      'cluster/clock_test.cc',
      'cluster/crew.cc',
      'cluster/data_test.cc',
      'cluster/ending_test.cc',
      'cluster/event_test.cc',
      'cluster/fault_test.cc',
      'cluster/job.cc',
      'cluster/launch_test.cc',
      'cluster/task_test.cc',
      'cluster/tree_test.cc',
      mpi.found() ? 'cluster/mpi_test.cc' : [],
    ),
    ['realm-loss', 'realm-forsaken'],
  ],
  'analysis': [
    [analysis, threads],
    files(
      'analysis/comparison_test.cc',
      'analysis/figures_test.cc',
      'analysis/findings_test.cc',
      'analysis/graph_test.cc',
      'analysis/hosts_test.cc',
      'analysis/prediction_test.cc',
      'analysis/size_test.cc',
      'analysis/window_test.cc',
      'command/script.cc',
    ),
  ],
  'command': [
    [harness, json, declare_dependency(compile_args: '-DDEBRIEF_HAS_PERFETTO=@0@'.format(has_protozero.to_int()))],
    files(
      'command/command.cc',
      'command/diff_test.cc',
      'command/export_test.cc',
      'command/hosts_test.cc',
      'command/kept_test.cc',
      'command/path_test.cc',
      'command/processes_test.cc',
      'command/region_test.cc',
      'command/report_test.cc',
      'command/script.cc',
      'command/tau_files.cc',
      'command/window_test.cc',
    ),
  ],
  'limits': [
    [harness],
    files('limits/profiling_test.cc', 'limits/runtime_test.cc'),
    ['groups', 'region-names', 'event-lists', 'event-names', 'threads'],
  ],
  'no-memory': [[profiling, own_operator_new], files('profiling/no_memory_test.cc')],
  'allocation': [[debrief], files('runtime/allocation_test.cc')],
}
# The test counts in the calls that ThreadSanitizer's compiler puts in place of atomic operations.
if get_option('b_sanitize') == 'thread' and get_option('default_library') == 'static'
  counted_calls = ['-Wl,--wrap=pthread_mutex_lock']
  foreach bits : ['8', '32', '64']
    foreach call : ['exchange', 'fetch_add', 'fetch_sub', 'fetch_or', 'compare_exchange_val']
      counted_calls += f'-Wl,--wrap=__tsan_atomic@bits@_@call@'
    endforeach
  endforeach
  suites += {'shared-writes': [[harness, declare_dependency(link_args: counted_calls)], files('runtime/shared_writes_test.cc')]}
else
  # Never linked. This lets the linters see it.
  static_library('shared-writes', 'runtime/shared_writes_test.cc', dependencies: [catch2, debrief], override_options: test_options)
endif
if papi.found()
  suites += {
    'counters': [
      [harness, papi],
      files(
        'counters/component_test.cc',
        'counters/crowding_test.cc',
        'counters/descriptor_test.cc',
        'counters/machine.cc',
        'counters/set_up_test.cc',
        'counters/task_test.cc',
      ),
      ['denied', 'unsupported', 'unknown', 'presets', 'crowded', 'shut-down', 'hybrid', 'soft-limit', 'hard-limit'],
    ],
  }
endif
if opencl.found() or has_cuda
  gpu_options = {'dependencies': [catch2, realm], 'override_options': test_options}
  gpu_cases = declare_dependency(
    link_whole: [
      static_library('gpu-cases', 'gpu/lookahead_test.cc', 'gpu/task_test.cc', 'gpu/transfer_test.cc', kwargs: gpu_options),
      static_library('gpu-realm', 'gpu/realm_test.cc', kwargs: gpu_options),
    ],
    dependencies: [realm, harness],
  )
endif
if opencl.found()
  suites += {'opencl': [[gpu_cases], files('gpu/opencl_kernels.cc'), ['error', 'error-ahead', 'realm']]}
endif
if has_cuda
  launches = custom_target(
    input: 'gpu/cuda_launches.cu',
    output: 'cuda_launches.o',
    depend_files: 'gpu/cuda_launches.h',
    command: [nvcc, '-arch=all-major', '-Xcompiler=-fPIC', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
  cudart = cpp.find_library('cudart_static', dirs: [cuda_root / 'lib64', cuda_root / 'lib'])
  cuda_cases = static_library(
    'cuda-cases',
    'gpu/cuda_capture_test.cc',
    'gpu/cuda_kernels.cc',
    'gpu/cuda_lookahead_test.cc',
    'gpu/cuda_request_test.cc',
    'gpu/cuda_stream_test.cc',
    dependencies: [catch2, debrief, cuda_headers],
    override_options: test_options,
  )
  cuda_dependencies = [gpu_cases, cuda_headers, declare_dependency(link_whole: cuda_cases)]
  subdir('gpu/stand_in')
  suites += {
    'cuda': [[cuda_dependencies, cudart, dl], [launches], ['error', 'error-ahead', 'realm']],
    'cuda-stand-in': [
      [cuda_dependencies, cuda_stand_in],
      [files('gpu/cuda_stand_in_test.cc'), launches],
      ['error', 'error-ahead', 'realm', 'local-rank', 'visible-devices'],
    ],
  }
endif

scenarios = executable(
  'scenarios',
  'programs/scenarios/endings.cc',
  'programs/scenarios/jobs.cc',
  'programs/scenarios/main.cc',
  'programs/scenarios/standstills.cc',
  dependencies: debrief,
  override_options: test_options,
)
# A process that exits in the midst of its work, or forks, leaves memory and threads behind.
scenario_environment = {'ASAN_OPTIONS': 'detect_leaks=0', 'TSAN_OPTIONS': 'die_after_fork=0 report_thread_leaks=0'}
scenario_environment += {'SANITIZERS': get_option('b_sanitize')}
realm_client = executable('realm-client', 'programs/scenarios/realm_client.cc', dependencies: realm, override_options: test_options)
foreach name : ['ending', 'standstill']
  test(name, find_program(f'programs/@name@_test.sh'), args: [command, scenarios, realm_client], env: scenario_environment, timeout: 600)
endforeach

strict = ['--warn', 'NoAssertions']
programs = {}
foreach name, suite : suites
  program = executable(
    name + '-tests',
    suite[1],
    cpp_args: [define_sources, '-DDEBRIEF_HAS_OPENCL=@0@'.format(opencl.found().to_int())],
    link_with: test_main,
    dependencies: [catch2, suite[0]],
    override_options: test_options,
  )
  programs += {name: program}
  options = {'env': test_environment, 'timeout': 1800}
  if name == 'cuda-stand-in'
    options += {'env': test_environment + stand_in_environment, 'depends': stand_in_cupti}
  endif
  test(name, program, args: strict, kwargs: options)
  foreach tag : suite.get(2, [])
    test(f'@name@-@tag@', program, args: [strict, f'[@tag@]'], kwargs: options)
  endforeach
endforeach

# Cases that every process of a job runs: the program, the tag and the number of nodes.
jobs = [
  ['transport', 'job', '3'],
  ['cluster', 'job', '3'],
  ['cluster', 'fresh-job', '3'],
  ['cluster', 'realm-job', '3'],
  ['cluster', 'crowd', '16'],
]
foreach job : jobs
  test(
    'tcp-' + job[0] + '-' + job[1],
    command,
    args: ['launch', '--fail-fast', '-n', job[2], '--', programs[job[0]], strict, '[' + job[1] + ']'],
    env: test_environment,
    timeout: 1800,
  )
endforeach
foreach nodes : ['4', '16', '64']
  test(
    'tcp-traffic-' + nodes,
    command,
    args: ['launch', '--fail-fast', '-n', nodes, '--', programs['cluster'], strict, '[traffic]'],
    env: test_environment,
    timeout: 600,
  )
endforeach
network_switch = executable('network-switch', 'programs/network_switch.cc', override_options: test_options)
test(
  'network',
  find_program('programs/network_test.sh'),
  args: [programs['cluster'], network_switch],
  env: test_environment,
  timeout: 600,
)
# ThreadSanitizer cannot see the synchronisation inside MPI's library.
if mpi.found() and get_option('b_sanitize') != 'thread'
  mpirun = find_program('mpirun')
  on_this_machine = ['--allow-run-as-root', '--oversubscribe', '--mca', 'btl', 'self,vader']
  # Open MPI leaks, from plug-ins that it has unloaded.
  mpi_environment = test_environment + {'ASAN_OPTIONS': 'detect_leaks=0'}
  # This keeps Open MPI 4 on loopback. Version 5 refuses it as a flag.
  mpi_environment += {'OMPI_MCA_oob_tcp_if_include': 'lo'}
  foreach job : jobs + [['cluster', 'beside', '3']]
    test(
      'mpi-' + job[0] + '-' + job[1],
      mpirun,
      args: [on_this_machine, '-n', job[2], programs[job[0]], strict, '[' + job[1] + ']'],
      env: mpi_environment,
      timeout: 1800,
    )
  endforeach
  endings = executable('mpi-endings', 'programs/mpi_endings.cc', dependencies: [debrief, mpi], override_options: test_options)
  test(
    'mpi-endings',
    find_program('programs/mpi_test.sh'),
    args: [endings, scenarios, mpirun.full_path(), on_this_machine],
    env: mpi_environment,
    timeout: 600,
  )
endif
# Later compilers have this option on by default.
if get_option('b_sanitize').contains('address')
  fake_stacks = test_environment + {'ASAN_OPTIONS': 'detect_stack_use_after_return=1'}
  test('profiling-on-fake-stacks', programs['profiling'], args: strict, env: fake_stacks, timeout: 1800)
endif
test('launch', find_program('programs/launch_test.sh'), args: [command, balance_example], timeout: 600)

test('soak', find_program('soak/soak.sh'), args: [command, soak, '1000000'], env: test_environment, timeout: 1200)

endless = executable('endless', 'programs/endless.cc', dependencies: debrief, override_options: test_options)
steps = executable('steps', 'programs/steps.cc', dependencies: debrief, override_options: test_options)
scheduler_source = custom_target(
  input: '../docs/embedding.md',
  output: 'scheduler.cc',
  command: ['sed', '-n', '/^#include <debrief.profiling.host.h>/,/^```/{/^```/q;p;}', '@INPUT@'],
  capture: true,
)
scheduler = executable('scheduler', scheduler_source, dependencies: [profiling, threads], override_options: test_options)
unhosted = executable('unhosted', 'programs/unhosted.cc', dependencies: debrief, override_options: test_options)
test('host', find_program('programs/host_test.sh'), args: [command, scheduler, unhosted], timeout: 600)
guide_source = custom_target(
  input: '../docs/slow.md',
  output: 'guide.cc',
  command: ['sed', '-n', '/^#include <debrief.debrief.h>/,/^```/{/^```/q;p;}', '@INPUT@'],
  capture: true,
)
guide = executable('guide', guide_source, dependencies: debrief, override_options: ['optimization=1'])
causes = executable('causes', 'programs/causes.cc', dependencies: debrief, override_options: test_options)
test('causes', find_program('programs/causes_test.sh'), args: [command, causes, guide], timeout: 600)
test('ownership', find_program('programs/ownership_test.sh'), args: [command, steps], timeout: 600)
service = executable('service', 'programs/service.cc', dependencies: debrief, override_options: test_options)
test('watch', find_program('programs/watch_test.sh'), args: [command, service], timeout: 600)
if examples.allowed()
  test('compress', find_program('programs/compress_test.sh'), args: compress, timeout: 600)
  test('cholesky', find_program('programs/cholesky_test.sh'), args: cholesky, timeout: 600)
  test(
    'run',
    find_program('programs/run_test.sh'),
    args: [command, cholesky, balance_example, endless, files('../profiling/schema/recording.capnp')],
    timeout: 600,
  )
  # The page is no C++, so the sanitizers have nothing to add.
  if get_option('b_sanitize') == 'none'
    subject = executable('page-subject', 'page/subject.cc', dependencies: debrief, override_options: test_options)
    test(
      'page',
      find_program('programs/page_test.sh'),
      env: {'COMMAND': command.full_path(), 'CHOLESKY': cholesky.full_path(), 'SUBJECT': subject.full_path()},
      depends: [command, cholesky, subject],
      timeout: 900,
    )
  endif
endif
subdir('openmp')
subdir('python')
# QEMU cannot map a sanitizer's shadow memory.
qemu = find_program('qemu-x86_64', required: false)
if qemu.found() and host_machine.cpu_family() == 'x86_64' and get_option('b_sanitize') == 'none'
  clock_reader = executable('clock-reader', 'programs/clock_reader.cc', dependencies: profiling, override_options: test_options)
  test('old-processor', find_program('programs/old_processor_test.sh'), args: [qemu.full_path(), clock_reader], timeout: 600)
endif
test('tune', find_program('programs/tune_test.sh'), args: tune_example, timeout: 600)
test('adapt', find_program('programs/adapt_test.sh'), args: adapt_example, timeout: 600)
test('counters-example', find_program('programs/counters_test.sh'), args: counters_example, timeout: 600)
if opencl.found()
  test('gpu-example', find_program('programs/gpu_test.sh'), args: gpu_example, env: test_environment, timeout: 600)
endif
if has_cuda
  cuda_client = executable(
    'cuda-client',
    ['programs/cuda_client.cc', launches],
    dependencies: [debrief, cuda_headers, cuda_stand_in],
    override_options: test_options,
  )
  test(
    'cuda-set-up',
    find_program('programs/cuda_set_up_test.sh'),
    args: [command, cuda_client, stand_in_driver, stand_in_cupti],
    env: test_environment + stand_in_environment,
    timeout: 600,
  )
endif
if tbb.found()
  graphs = executable(
    'callable-graphs',
    'programs/callable_graphs.cc',
    dependencies: [profiling, boost_headers, tbb, threads],
    override_options: test_options,
  )
  test('asio', find_program('programs/asio_test.sh'), args: [asio_example, command, graphs], timeout: 600)
  # ThreadSanitizer cannot see the synchronisation inside oneTBB's library.
  if get_option('b_sanitize') != 'thread'
    test('tbb', find_program('programs/tbb_test.sh'), args: [tbb_example, command, graphs], timeout: 600)
  endif
endif
# Clients are built with pkg-config's flags alone, which cannot link a sanitized library.
if get_option('b_sanitize') == 'none' and not meson.is_subproject()
  client_environment = {
    'SOURCE_DIR': meson.project_source_root(),
    'BUILD_DIR': meson.project_build_root(),
    'CXX': ' '.join(cpp.cmd_array()),
    'VERSION': meson.project_version(),
    'LIBRARIES': get_option('default_library'),
    'HAS_FULL_DEBUG_INFORMATION': has_full_debug_information.to_string(),
    'CUDA_DIR': has_cuda ? cuda_root : '',
  }
  if mpi.found()
    client_environment += {'MPIRUN': ' '.join([mpirun.full_path()] + on_this_machine), 'OMPI_MCA_oob_tcp_if_include': 'lo'}
  endif
  foreach name : ['install', 'manual'] + (has_shared_libraries ? ['plugin'] : [])
    test(name, find_program(f'programs/@name@_test.sh'), env: client_environment, depends: [installed_libraries, command, has_python ? python_module : []], timeout: 600)
  endforeach
  # Never linked: the test builds these itself, and this lets the linters see them.
  static_library(
    'plugins',
    files('programs/plugins/guest.cc', 'programs/plugins/loader.cc', 'programs/plugins/owner.cc'),
    dependencies: debrief,
    override_options: test_options,
  )
endif
