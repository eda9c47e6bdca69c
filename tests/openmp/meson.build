if not (has_openmp and gomp.found())
  subdir_done()
endif

# OpenMP's runtimes keep memory to the end, and a process that exits inside a region leaves more behind.
openmp_environment = test_environment + {'ASAN_OPTIONS': 'detect_leaks=0', 'SANITIZERS': get_option('b_sanitize')}
if mpi.found()
  openmp_environment += {'MPIRUN': ' '.join([mpirun.full_path()] + on_this_machine), 'OMPI_MCA_oob_tcp_if_include': 'lo'}
endif
openmp_sources = {
  'subject': ['constructs.cc', 'faults.cc', 'graphs.cc', 'main.cc'],
  'marked': ['marked.cc'],
  'requests': ['requests.cc'],
}
openmp_libraries = {'subject': [], 'marked': [profiling], 'requests': [openmp]}

subjects = {'gcc': []}
foreach name, sources : openmp_sources
  subjects += {
    'gcc': subjects['gcc'] + executable(
      'gcc-' + name,
      sources,
      cpp_args: '-g',
      dependencies: [openmp_libraries[name], gomp, threads],
      override_options: ['optimization=2'],
    ),
  }
endforeach

# Clang compiles these, and the project's compiler links them, so that they get its sanitizers' libraries.
if has_clang_openmp
  subjects += {'clang': []}
  foreach name, sources : openmp_sources
    subjects += {
      'clang': subjects['clang'] + executable(
        'clang-' + name,
        with_clang.process(sources),
        link_language: 'cpp',
        dependencies: [openmp_libraries[name], llvm_openmp, threads],
      ),
    }
  endforeach
endif

foreach compiler, executables : subjects
  test('openmp-' + compiler, find_program('openmp_test.sh'), args: [command, executables], depends: openmp_library, env: openmp_environment, timeout: 900)
endforeach

# Programs that were built without a sanitizer cannot load a library that has one.
others_found = 'clang' in subjects
foreach name : ['gfortran', 'kalign', 'par2', 'python3']
  others_found = others_found and find_program(name, required: false).found()
endforeach
if others_found and get_option('b_sanitize') == 'none'
  test('openmp-programs', find_program('programs_test.sh'), args: [command, openmp_example], depends: openmp_library, timeout: 900)
endif
