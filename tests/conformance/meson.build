conformance_exe = executable(
  'gemmrt-conformance',
  files(
    'buffer.c',
    'cases_behaviour.c',
    'cases_device.c',
    'cases_features.c',
    'cases_quantize.c',
    'cases_random.c',
    'cases_shapes.c',
    'factor.c',
    'formats.c',
    'gemm_checks.c',
    'gemm_problem.c',
    'gemm_spec.c',
    'gemm_verify.c',
    'harness.c',
    'junit.c',
    'kernels.c',
    'layout.c',
    'main.c',
    'options.c',
    'quantize_check.c',
    'report.c',
    'row_groups.c',
    'runner.c',
    'tally.c',
  ),
  include_directories: common_include,
  dependencies: [gemmrt_dep, cmocka, libm, threads],
  install: true,
  install_rpath: '$ORIGIN' / '..' / get_option('libdir'),
)

plugin_by_name = {}
foreach plugin : plugins
  plugin_by_name += {plugin.name(): plugin}
endforeach

subdir('faulty')

# The devices that need no GPU, each with its plugin and environment.
ci_devices = {'cpu': {}}
if get_variable('sim_found', false) and 'hip_cdna3' in plugin_by_name
  ci_devices += {'hip_cdna3': {'LD_LIBRARY_PATH': sim_dir}}
else
  test('conformance hip_cdna3', find_program('sh'), args: ['-c', 'echo needs the simulator; exit 77'])
endif

foreach name, environment : ci_devices
  plugin = plugin_by_name[name]
  test(
    'conformance ' + name,
    conformance_exe,
    args: ['--plugin', plugin, '--tap'],
    env: environment,
    suite: 'slow',
    is_parallel: false,
    timeout: 900,
  )
  environment += {'GEMMRT_PLUGIN_PATH': plugin.full_path(), 'GEMMRT_DEVICE': name}
  test('example first_gemm ' + name, first_gemm_exe, env: environment, depends: plugin)
  test('example moe_layer ' + name, moe_layer_exe, env: environment, depends: plugin, timeout: 120)
endforeach

test(
  'conformance cpu memcheck',
  conformance_exe,
  args: ['--plugin', plugin_by_name['cpu'], '--size', 'quick', '--memcheck'],
  timeout: 120,
)

test(
  'conformance minimal',
  conformance_exe,
  args: ['--plugin', minimal_plugin, '--size', 'small'],
  suite: 'slow',
  timeout: 120,
)

if is_variable('gemmctl_exe')
  test(
    'conformance faulty plugins',
    find_program('python3'),
    args: [files('test_suite.py'), conformance_exe, gemmctl_exe, plugin_by_name['cpu'], faulty_plugin_dir],
    depends: faulty_plugins,
    suite: 'slow',
    timeout: 300,
  )
endif
