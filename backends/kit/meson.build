kit_include = [backends_include, public_include, common_include]
kit_dep = declare_dependency(
  link_with: static_library(
    'kit',
    files('backend.c', 'device.c', 'linear.c', 'timer.c'),
    include_directories: kit_include,
    dependencies: threads,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  include_directories: kit_include,
  dependencies: threads,
)
