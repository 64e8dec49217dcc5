test('compare-report', find_program('python3'), args: files('test_report.py'), suite: 'cuda')

if not cuda_headers_found
  tests_left_out += {'cuda': 'needs the CUDA headers'}
  subdir_done()
endif

subdir('mock')

# The plugins that run on the mock driver. Without its kernels, cuda_hopper has stubs for cubins.
mock_plugins = plugins
mock_plugin_path = test_plugin_path
if not cuda_hopper_found
  stub_symbols = []
  foreach source : cuda_hopper_cubins
    stub_symbols += '-Wl,--defsym=@0@_cubin=stub_cubin'.format(fs.name(source))
  endforeach
  stubbed_hopper = shared_module(
    'cuda_hopper',
    cuda_hopper_sources,
    'mock/stub_cubin.c',
    dependencies: [cuda_common_dep, libm],
    link_args: stub_symbols,
    name_prefix: '',
    gnu_symbol_visibility: 'hidden',
  )
  mock_plugins += stubbed_hopper
  mock_plugin_path += ':' + stubbed_hopper.full_path()
endif

cuda_steps_dep = declare_dependency(
  link_with: static_library(
    'cuda_steps',
    files('step_layers.c', 'steps.c'),
    dependencies: [gemmrt_dep, support_dep],
  ),
  dependencies: [gemmrt_dep, support_dep],
)
mock_driver_test = executable(
  'test_mock_driver',
  files('test_mock_driver.c'),
  dependencies: [cuda_steps_dep, mock_cuda_dep],
)
gpu_driver_test = executable(
  'test_gpu_driver',
  files('test_gpu_driver.c'),
  dependencies: [cuda_steps_dep, cuda_common_dep],
)
gpu_chains_test = executable('test_gpu_chains', files('test_gpu_chains.c'), dependencies: cuda_steps_dep)
cublaslt_test = executable('test_cublaslt', files('test_cublaslt.c'), dependencies: cuda_steps_dep)

# Each is [name, program, arguments]. Those on the real driver are skipped without a GPU.
tests_on_mock = [
  ['cuda_hopper-driver', mock_driver_test, 'cuda_hopper'],
  # The mock runs no kernel. This shows that claims are kept, and that launches obey the driver's rules.
  ['cuda_hopper-launches', conformance_exe, ['--device', 'cuda_hopper', '--size', 'small', '--launch-only']],
]
tests_on_gpu = []
if cuda_hopper_found
  tests_on_gpu += [
    ['cuda_hopper-driver', gpu_driver_test, 'cuda_hopper:0'],
    ['cuda_hopper-chains', gpu_chains_test, 'cuda_hopper:0'],
    ['cuda_hopper-group_of_row', group_of_row_test, 'cuda_hopper:0'],
  ]
else
  tests_left_out += {'cuda_hopper-on-gpu': 'needs the Hopper kernels and a GPU'}
endif
if cublaslt_found
  tests_on_mock += [
    ['cublaslt-driver', mock_driver_test, 'cublaslt'],
    ['cublaslt-layouts', cublaslt_test, []],
    [
      'cublaslt-conformance',
      conformance_exe,
      # The mock is slow and replays no graphs, so these are the groups about describing a problem.
      ['--device', 'cublaslt:0', '--size', 'quick', '--group', 'orders,strides,batches,scales,epilogue,options'],
    ],
  ]
  tests_on_gpu += [
    ['cublaslt-driver', gpu_driver_test, 'cublaslt:0'],
    ['cublaslt-layouts', cublaslt_test, []],
  ]
else
  tests_left_out += {'cublaslt': 'needs the cublaslt plugin'}
endif

foreach each : tests_on_mock
  test(
    each[0] + '-on-mock',
    each[1],
    args: each[2],
    env: {'GEMMRT_PLUGIN_PATH': mock_plugin_path, 'LD_LIBRARY_PATH': mock_cuda_dir},
    depends: [mock_plugins, mock_libraries],
    suite: 'cuda',
    timeout: 120,
  )
endforeach
foreach each : tests_on_gpu
  test(
    each[0] + '-on-gpu',
    each[1],
    args: each[2],
    env: {'GEMMRT_PLUGIN_PATH': test_plugin_path},
    depends: plugins,
    is_parallel: false,
    suite: 'cuda',
    timeout: 300,
  )
endforeach
