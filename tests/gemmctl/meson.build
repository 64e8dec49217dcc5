if not is_variable('gemmctl_exe')
  subdir_done()
endif

toy_plugin = shared_module(
  'toy',
  'toy_plugin.c',
  include_directories: [public_include, common_include],
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
)

lossy_plugin = shared_module(
  'lossy',
  'lossy_plugin.c',
  c_args: '-DCPU_PLUGIN="@0@"'.format(cpu_plugin.full_path()),
  include_directories: public_include,
  dependencies: libdl,
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
)

gemmctl_harness = static_library(
  'gemmctl_harness',
  'harness.c',
  include_directories: [public_include, common_include],
  dependencies: [cmocka, jansson],
)

# Without the GPU plugins, so that the default device is the same everywhere.
gemmctl_plugin_path = ':'.join(cpu_plugin.full_path(), toy_plugin.full_path(), lossy_plugin.full_path())

foreach name : ['checkpoints', 'layers', 'run', 'scales', 'shapes', 'sweeps']
  test(
    'gemmctl ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      c_args: '-DSCALE_SHAPES="@0@"'.format(meson.project_source_root() / 'tests/scale_shapes.csv'),
      include_directories: [common_include, gemmctl_include],
      link_with: [gemmctl_harness, gemmctl_readers],
      dependencies: [support_dep, jansson, libm],
    ),
    env: {'GEMMCTL': gemmctl_exe.full_path(), 'GEMMRT_PLUGIN_PATH': gemmctl_plugin_path},
    depends: [gemmctl_exe, cpu_plugin, toy_plugin, lossy_plugin],
    suite: 'gemmctl',
    timeout: 180,
  )
endforeach

test(
  'gemmctl stopwatch',
  executable(
    'test_stopwatch',
    'test_stopwatch.c',
    '../../tools/gemmctl/measure/stopwatch.c',
    include_directories: [public_include, common_include, gemmctl_include],
    dependencies: [cmocka, jansson, libm],
  ),
  suite: 'gemmctl',
)
