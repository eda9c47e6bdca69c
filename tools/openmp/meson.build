# For the tests and the benchmark, which also have clang compile their programs. `iomp5` is another name of LLVM's runtime.
clang = find_program('clang++', required: false)
llvm_openmp = cpp.find_library('iomp5', required: false)
has_clang_openmp = clang.found() and llvm_openmp.found()
if has_clang_openmp
  public_headers = ['-I' + meson.project_source_root() / 'profiling/include', '-I' + meson.current_source_dir() / 'include']
  with_clang = generator(
    clang,
    output: '@BASENAME@.o',
    depfile: '@BASENAME@.d',
    arguments: ['-std=c++20', '-fopenmp', '-O2', '-g', '-fPIC'] + public_headers + ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endif

libdw = dependency(
  'libdw',
  include_type: 'system',
  required: get_option('openmp').require(has_shared_libraries, error_message: 'it needs shared libraries'),
)
has_openmp = libdw.found()
if not has_openmp
  openmp_hooks = declare_dependency()
  subdir_done()
endif

# They enter programs that have no C++ library and no sanitizer.
hooks_library = shared_library(
  'debrief-openmp-hooks',
  'hooks/entries.cc',
  'hooks/host_loader.cc',
  'hooks/runtimes.cc',
  cpp_args: [
    '-DDEBRIEF_OPENMP_HOST="libdebrief-openmp.so.@0@"'.format(library_options['soversion']),
    '-fno-exceptions',
    '-ftls-model=initial-exec',
  ],
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'hooks/exports.map', '-Wl,-z,nodelete'],
  link_depends: 'hooks/exports.map',
  override_options: ['b_sanitize=none', 'optimization=2'],
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  soversion: library_options['soversion'],
  install: true,
)

openmp_include = include_directories('include')
openmp_library = shared_library(
  'debrief-openmp',
  'host/api.cc',
  'host/callers.cc',
  'host/debug_info.cc',
  'host/dependence_table.cc',
  'host/gomp.cc',
  'host/gomp_tasks.cc',
  'host/milestone.cc',
  'host/ompt.cc',
  'host/session.cc',
  'host/sites.cc',
  'host/stretch.cc',
  'host/subscriptions.cc',
  'host/task.cc',
  'host/thread.cc',
  'host/thread_tasks.cc',
  'host/thread_teams.cc',
  'host/unseen.cc',
  include_directories: openmp_include,
  link_with: hooks_library,
  override_options: ['unity_size=32'],
  dependencies: [profiling, boost_headers, fmt, libdw, threads],
  kwargs: library_options,
)

installed_libraries += [openmp_library, hooks_library]
openmp_hooks = declare_dependency(link_with: hooks_library, include_directories: openmp_include)

openmp = declare_dependency(
  link_with: [hooks_library, openmp_library],
  include_directories: openmp_include,
  dependencies: profiling,
)
meson.override_dependency('debrief-openmp', openmp)

install_subdir('include/debrief', install_dir: get_option('includedir'))
pkgconfig.generate(
  name: 'debrief-openmp',
  libraries: [library_search_flags, '-ldebrief-openmp-hooks', '-ldebrief-openmp'],
  requires: 'debrief-profiling',
  description: 'Profiling requests on OpenMP tasks',
)
