conformance_exe = executable(
  'gemmrt-conformance',
  files(
    'buffer.c',
    'cases_behaviour.c',
    'cases_device.c',
    'cases_features.c',
    'cases_linear.c',
    'cases_moe.c',
    'cases_quantize.c',
    'cases_random.c',
    'cases_shapes.c',
    'checks.c',
    'checks_streams.c',
    'factor.c',
    'formats.c',
    'gemm_problem.c',
    'gemm_spec.c',
    'harness.c',
    'junit.c',
    'kernels.c',
    'layout.c',
    'linear_problem.c',
    'main.c',
    'moe_problem.c',
    'moe_reference.c',
    'moe_spec.c',
    'operations.c',
    'options.c',
    'patterns.c',
    'problem.c',
    'quantize_check.c',
    'quantizer.c',
    'report.c',
    'routing.c',
    'row_groups.c',
    'runner.c',
    'sums.c',
    'tally.c',
    'verify.c',
    'weight_forms.c',
  ),
  include_directories: common_include,
  dependencies: [gemmrt_dep, support_headers_dep, threads],
  install: true,
  install_rpath: '$ORIGIN' / '..' / get_option('libdir'),
)

plugin_by_name = {}
foreach plugin : plugins
  plugin_by_name += {plugin.name(): plugin}
endforeach

subdir('faulty')

# The devices that need no GPU, each with its environment.
ci_devices = {'cpu': {}}
# Each is [name, plugin, arguments, environment].
conformance_runs = [['cpu', 'cpu', ['--size', 'large'], {}]]
if sim_found
  on_simulator = {'LD_LIBRARY_PATH': sim_dir}
  ci_devices += {'hip_cdna3': on_simulator}
  conformance_runs += [
    ['hip_cdna3', 'hip_cdna3', ['--group', '^tiles'], on_simulator],
    # These cases grow with the device.
    [
      'hip_cdna3 tiles',
      'hip_cdna3',
      ['--group', 'tiles', '--size', 'large'],
      on_simulator + {'GEMMRT_SIM_CUS': '1'},
    ],
  ]
else
  tests_left_out += {'conformance hip_cdna3': 'needs the simulator'}
endif
foreach name : ['cuda_hopper', 'cublaslt', 'hip_cdna3']
  if name in plugin_by_name
    conformance_runs += [[name + ' on a GPU', name, ['--if-present'], {}]]
  else
    tests_left_out += {'conformance @0@ on a GPU'.format(name): 'needs the plugin and a GPU'}
  endif
endforeach

foreach run : conformance_runs
  test(
    'conformance ' + run[0],
    conformance_exe,
    args: ['--plugin', plugin_by_name[run[1]], '--tap', run[2]],
    env: run[3],
    suite: 'slow',
    is_parallel: false,
    timeout: 900,
  )
endforeach

foreach name, environment : ci_devices
  plugin = plugin_by_name[name]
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
