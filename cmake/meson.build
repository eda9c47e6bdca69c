cmake_folder = get_option('libdir') / 'cmake' / 'debrief'
install_data('debrief-config.cmake', install_dir: cmake_folder)
configure_file(
  input: 'debrief-config-version.cmake.in',
  output: '@BASENAME@',
  configuration: {'VERSION': meson.project_version()},
  install_dir: cmake_folder,
)
