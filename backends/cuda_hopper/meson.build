# Without the kernels, tests/cuda still builds the host code from these two lists.
cuda_hopper_sources = files(
  'device.c',
  'gemm/candidates.c',
  'gemm/choose.c',
  'gemm/config.c',
  'gemm/cost.c',
  'gemm/defaults.c',
  'gemm/launch.c',
  'gemm/name.c',
  'gemm/plan.c',
  'gemm/problem.c',
  'gemm/realign.c',
  'gemm/scales.c',
  'gemm/shared_layout.c',
  'linear/candidates.c',
  'linear/config.c',
  'linear/cost.c',
  'linear/launch.c',
  'linear/parted.c',
  'linear/plan.c',
  'linear/problem.c',
  'linear/shared_layout.c',
  'linear/vector.c',
  'linear/wide.c',
  'moe/candidates.c',
  'moe/config.c',
  'moe/cost.c',
  'moe/launch.c',
  'moe/plan.c',
  'moe/problem.c',
  'plugin.c',
  'quantize/candidates.c',
  'quantize/launch.c',
  'quantize/plan.c',
)
cuda_hopper_cubins = [
  'gemm/gemm_fp8',
  'gemm/gemm_half',
  'gemm/gemm_general',
  'linear/linear_fp8',
  'linear/linear_narrow',
  'linear/linear_rescaled',
  'linear/linear_upright',
  'linear/linear_vector',
  'linear/linear_wide',
  'linear/linear_widened',
  'moe/moe_gemm',
  'moe/moe_steps',
  'moe/moe_strips',
  'quantize/quantize',
]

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
  '-I' + meson.project_source_root(),
  get_option('werror') ? ['-Werror', 'all-warnings'] : [],
]

embedded_cubins = []
hopper_cubins = {}
foreach source : cuda_hopper_cubins
  name = fs.name(source)
  outputs = custom_target(
    name + '.cubin',
    input: 'kernels' / source + '.cu',
    output: [name + '_cubin.c', name + '.cubin'],
    depfile: name + '.d',
    command: [
      compile_cubin, get_option('werror') ? 'fail' : 'warn', '@OUTPUT0@', '@OUTPUT1@',
      nvcc, nvcc_flags, '-MD', '-MF', '@DEPFILE@', '-MT', '@OUTPUT0@', '@INPUT@',
    ],
  )
  embedded_cubins += outputs[0]
  hopper_cubins += {name: outputs[1]}
endforeach

plugins += shared_module(
  'cuda_hopper',
  cuda_hopper_sources,
  embedded_cubins,
  dependencies: [cuda_common_dep, libm],
  c_args: '-fno-math-errno',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_install_dir,
)
