capnp_library = dependency('capnp', include_type: 'system')
capnp_fits = cpp.compiles('#include <capnp/blob.h>', args: '-std=c++20', dependencies: capnp_library, name: 'capnp as C++20')
capnp = declare_dependency(
  dependencies: capnp_library,
  compile_args: capnp_fits ? [] : ['-include' + meson.current_source_dir() / 'src/codec/kj_comparison.h'],
)
zstd = dependency('libzstd', version: '>=1.4', include_type: 'system')
papi = dependency('papi', include_type: 'system', required: get_option('papi'))

compile_schema = [find_program('capnp'), 'compile', '-oc++:@OUTDIR@']
schema_files = files('schema/debrief.capnp', 'schema/recording.capnp')
schema = custom_target(
  'schema',
  input: schema_files,
  output: ['debrief.capnp.h', 'debrief.capnp.c++', 'recording.capnp.h', 'recording.capnp.c++'],
  command: compile_schema + ['--src-prefix=@CURRENT_SOURCE_DIR@/schema', '@INPUT@'],
)

profiling_include = include_directories('include')
subdir('src')
profiling_library = library(
  'debrief-profiling',
  profiling_sources,
  schema,
  include_directories: [profiling_include, include_directories('src')],
  dependencies: [boost_headers, capnp, fmt, json, papi, threads, zstd],
  kwargs: library_options,
)
installed_libraries += profiling_library
if papi.found() and not meson.is_subproject()
  # Never linked: this keeps the other choice compiling.
  static_library('no-papi', 'src/counters/no_papi.cc', include_directories: [profiling_include, include_directories('src')])
endif
profiling = declare_dependency(link_with: profiling_library, include_directories: profiling_include)
meson.override_dependency('debrief-profiling', profiling)

if is_wheel
  subdir_done()
endif
install_subdir('include/debrief', install_dir: get_option('includedir'))
install_data(schema_files, install_dir: get_option('datadir') / 'debrief')
# Spelled out, as the library's own list would give clients the compile flags of its private dependencies.
pkgconfig.generate(
  name: 'debrief-profiling',
  libraries: [library_search_flags, '-ldebrief-profiling', thread_flags, has_static_libraries ? [capnp_library, fmt, papi, zstd] : []],
  description: 'Profiling requests, measurements and responses, without a runtime',
  variables: ['schema=${prefix}' / get_option('datadir') / 'debrief' / 'debrief.capnp'],
)
