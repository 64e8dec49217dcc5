foreach name : ['cpu', 'cpu_layers']
  test(
    name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      c_args: '-DCPU_FILE="@0@"'.format(cpu_plugin.full_path()),
      include_directories: common_include,
      link_with: core_fixture,
      dependencies: [gemmrt_dep, core_test_deps],
    ),
    depends: cpu_plugin,
    suite: ['backends', 'threads'],
    timeout: 120,
  )
endforeach

# tests/cuda and tests/hip_cdna3 run this too.
group_of_row_test = executable(
  'test_group_of_row',
  'test_group_of_row.c',
  include_directories: common_include,
  dependencies: [support_dep, gemmrt_dep],
)
test(
  'cpu_group_of_row',
  group_of_row_test,
  args: 'cpu',
  env: {'GEMMRT_PLUGIN_PATH': cpu_plugin.full_path()},
  depends: cpu_plugin,
  suite: 'backends',
)

# meson test -C BUILD --benchmark --verbose
openblas = dependency('openblas', required: false, include_type: 'system')
if openblas.found()
  benchmark(
    'cpu against OpenBLAS',
    executable(
      'compare_openblas',
      'compare_openblas.c',
      include_directories: common_include,
      dependencies: [gemmrt_dep, libm, openblas],
    ),
    env: {'GEMMRT_PLUGIN_PATH': cpu_plugin.full_path()},
    depends: cpu_plugin,
    timeout: 300,
  )
endif
