if not cuda_headers_found
  tests_left_out += {'hopper_planner': 'needs the CUDA headers'}
  tests_left_out += {'hopper_linear_planner': 'needs the CUDA headers'}
  tests_left_out += {'hopper_moe_planner': 'needs the CUDA headers'}
  subdir_done()
endif

test(
  'hopper_planner',
  executable(
    'test_hopper_planner',
    'test_planner.c',
    dependencies: [support_dep, gemmrt_dep, mock_cuda_dep],
  ),
  env: {'GEMMRT_PLUGIN_PATH': mock_plugin_path},
  depends: mock_plugins,
  timeout: 300,
)

test(
  'hopper_moe_planner',
  executable(
    'test_hopper_moe_planner',
    'test_moe_planner.c',
    dependencies: [support_dep, gemmrt_dep, mock_cuda_dep],
  ),
  env: {'GEMMRT_PLUGIN_PATH': mock_plugin_path},
  depends: mock_plugins,
)

test(
  'hopper_linear_planner',
  executable(
    'test_hopper_linear_planner',
    'test_linear_planner.c',
    dependencies: [support_dep, gemmrt_dep, mock_cuda_dep],
  ),
  env: {'GEMMRT_PLUGIN_PATH': mock_plugin_path},
  depends: mock_plugins,
)
