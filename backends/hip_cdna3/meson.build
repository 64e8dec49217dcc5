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
  '-I' + meson.project_source_root(),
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

hip_cdna3_code_object = custom_target(
  'gfx942.co',
  input: 'kernels/kernels.hip',
  output: 'gfx942.co',
  depfile: 'gfx942.d',
  command: [
    hip_clang, hip_flags, get_option('werror') ? ['-Werror'] : [],
    '-Xclang', '-dependency-file', '-Xclang', '@DEPFILE@', '-Xclang', '-MT', '-Xclang', '@OUTPUT@',
    '@INPUT@', '-o', '@OUTPUT@',
  ],
)

hip_cdna3_embedded_code = custom_target(
  'code_object.o',
  input: ['code_object.S', hip_cdna3_code_object],
  output: 'code_object.o',
  command: [cc.cmd_array(), '-c', '-DCODE_OBJECT="@INPUT1@"', '@INPUT0@', '-o', '@OUTPUT@'],
)

hip_cdna3_kernel_table = files('kernel_table.c')
hip_cdna3_plugin = shared_module(
  'hip_cdna3',
  files(
    'device.c',
    'gemm.c',
    'gemm_cost.c',
    'gemm_layouts.c',
    'hip_runtime.c',
    'launch_params.c',
    'memory.c',
    'planning.c',
    'plugin.c',
    'quantize.c',
    'timer.c',
  ),
  hip_cdna3_kernel_table,
  hip_cdna3_embedded_code,
  name_prefix: '',
  include_directories: [public_include, common_include],
  dependencies: [libdl, threads],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_install_dir,
)
plugins += hip_cdna3_plugin
