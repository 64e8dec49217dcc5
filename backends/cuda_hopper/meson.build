cuda_hopper_found = get_option('hopper').require(
  cuda_headers_found and nvcc.found(),
  error_message: 'cuda_hopper needs nvcc and the headers of CUDA 12 or later',
).allowed()
if not cuda_hopper_found
  subdir_done()
endif

compile_cubin = find_program('compile_cubin.py')
nvcc_flags = [
  '-cubin', '-std=c++17', '-gencode', 'arch=compute_90a,code=sm_90a',
  '-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root() / 'backends',
  get_option('werror') ? ['-Werror', 'all-warnings'] : [],
]

embedded_cubins = []
foreach name : ['gemm_fp8', 'gemm_half', 'gemm_general', 'quantize']
  embedded_cubins += custom_target(
    name + '.cubin',
    input: 'kernels' / name + '.cu',
    output: [name + '_cubin.c', name + '.cubin'],
    depfile: name + '.d',
    command: [
      compile_cubin, get_option('werror') ? 'fail' : 'warn', '@OUTPUT0@', '@OUTPUT1@',
      nvcc, nvcc_flags, '-MD', '-MF', '@DEPFILE@', '-MT', '@OUTPUT0@', '@INPUT@',
    ],
  )[0]
endforeach

plugins += shared_module(
  'cuda_hopper',
  files(
    'device.c',
    'gemm_choose.c',
    'gemm_config.c',
    'gemm_cost.c',
    'gemm_defaults.c',
    'gemm_launch.c',
    'gemm_name.c',
    'gemm_plan.c',
    'gemm_problem.c',
    'gemm_search.c',
    'plugin.c',
    'quantize.c',
  ),
  embedded_cubins,
  dependencies: [cuda_common_dep, libm],
  c_args: '-fno-math-errno',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_install_dir,
)
