if not cuda_hopper_found
  subdir_done()
endif

test(
  'hopper_planner',
  executable(
    'test_hopper_planner',
    'test_planner.c',
    dependencies: [cmocka, gemmrt_dep, mock_cuda_dep],
  ),
  env: {'GEMMRT_PLUGIN_PATH': test_plugin_path},
  depends: plugins,
  timeout: 300,
)
