if not has_python or meson.is_subproject()
  subdir_done()
endif
python_subject = executable('python-subject', 'subject.cc', dependencies: debrief, override_options: test_options)
test(
  'python',
  find_program('python_test.sh'),
  env: {
    'PYTHON': python.full_path(),
    'SUBJECT': python_subject.full_path(),
    'SOURCE_DIR': meson.project_source_root(),
    'BUILD_DIR': meson.project_build_root(),
    'CXX': ' '.join(cpp.cmd_array()),
  },
  depends: [installed_libraries, command, python_module, python_subject],
  timeout: 600,
)
