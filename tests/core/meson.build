probe_plugin = shared_module(
  'probe',
  'probe_plugin.c',
  name_prefix: '',
  include_directories: public_include,
)

core_test_args = ['-DPROBE_FILE="@0@"'.format(probe_plugin.full_path())]
core_test_deps = [support_dep, libdl, threads]

# Each test, with the suites that it is in.
core_tests = {
  'activations': [],
  'convert': [],
  'devices': [],
  'formats': [],
  'growth': [],
  'layers': [],
  'loader': [],
  'planner': [],
  'properties': [],
  'soak': ['slow'],
  'threads': ['threads'],
  'tuning': ['threads'],
  'tuning_keys': [],
  'validation': [],
}

core_fixture = static_library(
  'core_fixture',
  'fixture.c',
  c_args: core_test_args,
  include_directories: public_include,
  dependencies: core_test_deps,
)

foreach name, suites : core_tests
  test(
    'core_' + name,
    executable(
      'test_' + name,
      'test_@0@.c'.format(name),
      c_args: core_test_args,
      include_directories: common_include,
      link_with: core_fixture,
      dependencies: [gemmrt_dep, core_test_deps],
    ),
    depends: probe_plugin,
    suite: ['core'] + suites,
    timeout: 120,
  )
endforeach

# This one takes the core's objects in, so that the linker can reroute their allocations.
wrapped_allocators = []
foreach function : ['malloc', 'calloc', 'realloc', 'strdup', 'posix_memalign', 'free']
  wrapped_allocators += '-Wl,--wrap=' + function
endforeach
test(
  'core_allocation',
  executable(
    'test_allocation',
    'test_allocation.c',
    objects: gemmrt_lib.extract_all_objects(recursive: false),
    c_args: core_test_args,
    include_directories: [public_include, common_include],
    link_args: wrapped_allocators,
    link_with: core_fixture,
    dependencies: core_test_deps,
  ),
  depends: probe_plugin,
  suite: 'core',
)
