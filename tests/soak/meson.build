soak = executable(
  'debrief-soak',
  'book.cc',
  'hardships.cc',
  'main.cc',
  'mix.cc',
  include_directories: '..',
  dependencies: [debrief, arguments, fmt],
  build_by_default: tests.allowed(),
)
