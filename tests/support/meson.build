# What the tests share. Its headers are included as "support/NAME.h".
support_headers_dep = declare_dependency(
  compile_args: '-fopenmp-simd',
  include_directories: [include_directories('..'), public_include, common_include],
  dependencies: [cmocka, libm],
)
support_dep = declare_dependency(
  link_with: static_library(
    'support',
    files('assertions.c', 'random.c', 'suites.c'),
    c_args: '-DSUITES_FOLDER="@0@"'.format(meson.project_source_root() / 'tools/suites'),
    dependencies: support_headers_dep,
  ),
  dependencies: support_headers_dep,
)
