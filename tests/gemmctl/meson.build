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

gemmctl_harness = static_library(
  'gemmctl_harness',
  'harness.c',
  include_directories: [public_include, common_include],
  dependencies: [cmocka, jansson],
)

# Without the GPU plugins, so that the default device is the same everywhere.
gemmctl_plugin_path = cpu_plugin.full_path() + ':' + toy_plugin.full_path()

foreach name : ['run', 'shapes', 'sweeps']
  test(
    'gemmctl ' + name,
    executable(
      'test_' + name,
      'test_' + name + '.c',
      include_directories: [public_include, common_include],
      link_with: gemmctl_harness,
      dependencies: [cmocka, jansson, libm],
    ),
    env: {'GEMMCTL': gemmctl_exe.full_path(), 'GEMMRT_PLUGIN_PATH': gemmctl_plugin_path},
    depends: [gemmctl_exe, cpu_plugin, toy_plugin],
    suite: 'gemmctl',
    timeout: 180,
  )
endforeach
