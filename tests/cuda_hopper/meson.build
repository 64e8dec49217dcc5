foreach name : ['planner', 'linear_planner', 'moe_planner']
  if not cuda_headers_found
    tests_left_out += {'hopper_' + name: 'needs the CUDA headers'}
    continue
  endif
  test(
    'hopper_' + name,
    executable(
      'test_hopper_' + name,
      'test_' + name + '.c',
      dependencies: [support_dep, gemmrt_dep, mock_cuda_dep],
    ),
    env: {'GEMMRT_PLUGIN_PATH': mock_plugin_path},
    depends: mock_plugins,
    timeout: 300,
  )
endforeach

# bar.sync is aligned, so it is undefined where warps' roles reach it from different places.
test(
  'hopper_no_aligned_barriers',
  find_program('sh'),
  args: [
    '-c', 'grep -rnE "$0" "$1"; [ $? = 1 ]', '"bar[.](sync|arrive|red)',
    meson.project_source_root() / 'backends/cuda_hopper/kernels',
  ],
)

if cuda_hopper_found
  test(
    'hopper_register_banks',
    find_program('python3'),
    args: ['-B', files('test_register_banks.py'), hopper_cubins['gemm_fp8']],
    env: {'PYTHONPATH': meson.project_source_root() / 'backends/cuda_hopper'},
  )
else
  tests_left_out += {'hopper_register_banks': 'needs the Hopper kernels'}
endif
