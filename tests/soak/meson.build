soak = executable(
  'debrief-soak',
  'book.cc',
  'main.cc',
  'mix.cc',
  include_directories: '..',
  dependencies: [debrief, cli11, fmt],
  build_by_default: tests.allowed(),
)
