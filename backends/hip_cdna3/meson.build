hip_cdna3_found = false
if get_option('cdna3').disabled()
  subdir_done()
endif

# Header-free HIP, straight to a code object. Packed fp32 instructions cannot overlap an MFMA.
hip_flags = [
  '-x', 'hip', '-std=c++17', '--offload-arch=gfx942', '--cuda-device-only',
  '--no-gpu-bundle-output', '-nogpuinc', '-nogpulib', '-mcode-object-version=5',
  '-O3', '-ffp-contract=off', '-fno-strict-aliasing', '-fno-slp-vectorize',
  '-Xclang', '-target-feature', '-Xclang', '-packed-fp32-ops',
  '-Wall', '-Wextra', '-I' + meson.project_source_root() / 'include',
  '-I' + meson.project_source_root(), '-I' + meson.current_source_dir() / 'kernels',
]

# The first clang that can compile and link the probe: ROCm's, then the distribution's.
foreach name : ['/opt/rocm/llvm/bin/clang', 'clang-19', 'clang-20', 'clang-21', 'clang']
  hip_clang = find_program(name, required: false)
  if hip_clang.found()
    hip_cdna3_found = run_command(
      hip_clang, hip_flags, files('kernels/device.hip'),
      '-o', meson.current_build_dir() / 'probe.co',
      check: false,
    ).returncode() == 0
  endif
  if hip_cdna3_found
    break
  endif
endforeach
if not hip_cdna3_found
  assert(not get_option('cdna3').enabled(), 'hip_cdna3 needs clang 19 or later, with its lld')
  subdir_done()
endif

hip_cdna3_code_objects = []
embedded_code = []
foreach source : [
  'gemm/gemm_fp8', 'gemm/gemm_fine', 'gemm/gemm_half', 'gemm/gemm_general', 'quantize/quantize',
  'linear/projections', 'moe/moe',
]
  name = fs.name(source)
  hip_cdna3_code_objects += custom_target(
    name + '.co',
    input: 'kernels' / source + '.hip',
    output: name + '.co',
    depfile: name + '.d',
    command: [
      hip_clang, hip_flags, get_option('werror') ? ['-Werror'] : [],
      '-Xclang', '-dependency-file', '-Xclang', '@DEPFILE@', '-Xclang', '-MT', '-Xclang', '@OUTPUT@',
      '@INPUT@', '-o', '@OUTPUT@',
    ],
  )
  embedded_code += custom_target(
    name + '_code.o',
    input: ['../hip_common/code_object.S', hip_cdna3_code_objects[-1]],
    output: name + '_code.o',
    command: [
      cc.cmd_array(), '-c', '-DSYMBOL=' + name + '_code', '-DCODE_OBJECT="@INPUT1@"', '@INPUT0@',
      '-o', '@OUTPUT@',
    ],
  )
endforeach

hip_cdna3_kernel_table = files('gemm/config.c', 'linear/config.c')
hip_cdna3_plugin = shared_module(
  'hip_cdna3',
  files('device.c', 'launch_params.c', 'plugin.c', 'search.c'),
  files('gemm/candidates.c', 'gemm/cost.c', 'gemm/launch.c', 'gemm/plan.c', 'gemm/problem.c'),
  files('quantize/candidates.c', 'quantize/launch.c', 'quantize/plan.c'),
  files('linear/cost.c', 'linear/launch.c', 'linear/plan.c', 'linear/problem.c'),
  files('moe/candidates.c', 'moe/launch.c', 'moe/plan.c', 'moe/problem.c'),
  hip_cdna3_kernel_table,
  embedded_code,
  name_prefix: '',
  dependencies: [hip_common_dep, libm],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_install_dir,
)
plugins += hip_cdna3_plugin
