if tests.disabled() and not get_option('fuzz')
  subdir_done()
endif

assert(not (get_option('fuzz') and has_shared_libraries), 'the fuzzers call private functions: use -Ddefault_library=static')

fuzzers = {
  'responses': [profiling],
  'requests': [profiling],
  'models': [profiling],
  'frames': [transport, declare_dependency(include_directories: '../../transport/src')],
  'recordings': [subcommands, zstd],
}
foreach name, dependencies : fuzzers
  # Without the option they are never linked, which keeps them compiling.
  build_target(
    'fuzz-' + name,
    name + '.cc',
    target_type: get_option('fuzz') ? 'executable' : 'static_library',
    link_args: '-fsanitize=fuzzer',
    dependencies: dependencies,
  )
endforeach
executable('fuzz-seeds', 'seeds.cc', dependencies: [debrief, zstd], override_options: ['optimization=0'])
