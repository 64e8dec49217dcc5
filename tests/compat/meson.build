# Each release's fixtures, run against the current core. release.py records them.
releases = ['0.1', '0.2']

plugin_source = files('../../examples/plugin/minimal.c')

# The library again, with debug information in any build type. The plugin's entry point brings in
# the types of the plugin ABI.
library_with_types = shared_library(
  'gemmrt_with_types',
  core_sources,
  plugin_source,
  include_directories: [public_include, common_include],
  dependencies: [libm, libdl, threads],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,--version-script=' + core_symbols,
  link_depends: core_symbols,
  override_options: ['debug=true', 'optimization=0'],
)

old_plugins = {}
foreach release : releases
  old_include = include_directories(release)
  suffix = release.underscorify()
  old_plugin = shared_module(
    'old_plugin_' + suffix,
    plugin_source,
    name_prefix: '',
    include_directories: old_include,
    gnu_symbol_visibility: 'hidden',
  )
  old_plugins += {release: old_plugin}
  old_caller = executable(
    'old_caller_' + suffix,
    'old_caller.c',
    include_directories: old_include,
    link_with: gemmrt_lib,
    dependencies: cmocka,
  )
  test(
    'compat caller ' + release,
    old_caller,
    args: [
      old_plugin.full_path() + ':' + plugin_by_name['cpu'].full_path(),
      files(release / 'tuning.txt'),
    ],
    depends: [old_plugin, plugin_by_name['cpu']],
  )
  test(
    'compat plugin ' + release,
    conformance_exe,
    args: ['--plugin', old_plugin, '--size', 'small'],
    suite: 'slow',
    timeout: 120,
  )
  test(
    'compat abi ' + release,
    find_program('release.py'),
    args: ['check', library_with_types, files(release / 'abi.xml')],
    suite: 'slow',
  )
endforeach

old_probe = shared_module(
  'old_probe',
  '../core/probe_plugin.c',
  name_prefix: '',
  include_directories: include_directories('0.1'),
)
test(
  'compat gate',
  executable(
    'test_gate',
    'test_gate.c',
    objects: gemmrt_lib.extract_all_objects(recursive: false),
    include_directories: [public_include, common_include],
    link_with: core_fixture,
    dependencies: core_test_deps,
  ),
  args: [old_probe.full_path(), old_plugins['0.1'].full_path()],
  depends: [old_probe, old_plugins['0.1']],
)
