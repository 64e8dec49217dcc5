# The gfx942 simulator, as a stand-in for the HIP runtime. It is never installed.
sim_found = false
if not get_variable('hip_cdna3_found', false)
  subdir_done()
endif

# Operands are parsed as LLVM 19 prints them.
llvm_config = find_program('llvm-config-19', required: false)
if not llvm_config.found()
  message('No llvm-config-19: leaving out the gfx942 simulator')
  subdir_done()
endif
llvm_include_dir = run_command(llvm_config, '--includedir', check: true).stdout().strip()
llvm_lib_dir = run_command(llvm_config, '--libdir', check: true).stdout().strip()
llvm_args = ['-isystem', llvm_include_dir]
llvm = cc.find_library('LLVM-19', dirs: llvm_lib_dir, required: false)
if not llvm.found() or not cc.has_header('llvm-c/Disassembler.h', args: llvm_args)
  message('No LLVM 19 development files: leaving out the gfx942 simulator')
  subdir_done()
endif
sim_found = true

# Its loops over a wave must be vector code in every build type. It runs where it is built.
sim_args = ['-O3', '-fopenmp-simd', '-fno-math-errno', '-fno-trapping-math']
avx2_probe = '''int main(void) {
  return !(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("bmi2"));
}'''
avx2 = cc.run(avx2_probe, name: 'this CPU has AVX2')
if avx2.compiled() and avx2.returncode() == 0
  sim_args += ['-mavx2', '-mfma', '-mbmi', '-mbmi2', '-mpopcnt']
endif

sim_lib = shared_library(
  'amdhip64',
  files(
    'isa/cross_lane.c',
    'isa/decode.c',
    'isa/lanewise.c',
    'isa/mfma.c',
    'isa/operands.c',
    'isa/scalar_alu.c',
    'isa/vector_compare.c',
    'isa/vector_float.c',
    'isa/vector_integer.c',
    'isa/wait_states.c',
    'machine/addressing.c',
    'machine/code_object.c',
    'machine/control_ops.c',
    'machine/dispatch.c',
    'machine/lane_data.c',
    'machine/lds.c',
    'machine/lds_banks.c',
    'machine/lds_ops.c',
    'machine/memory.c',
    'machine/memory_ops.c',
    'machine/metadata.c',
    'machine/report.c',
    'machine/scope.c',
    'machine/wait_queues.c',
    'machine/wave.c',
    'machine/wave_setup.c',
    'runtime/control.c',
    'runtime/device.c',
    'runtime/events.c',
    'runtime/memory_calls.c',
    'runtime/modules.c',
    'runtime/streams.c',
  ),
  soversion: 6,
  c_args: [sim_args, llvm_args],
  link_args: '-Wl,-z,nodelete',
  dependencies: [llvm, libdl, libm, threads],
  gnu_symbol_visibility: 'hidden',
)
sim_dir = meson.current_build_dir()
sim_dep = declare_dependency(link_with: sim_lib, include_directories: '.')

# The plugin tries ROCm 7's name first, and must not find a real runtime under it.
run_command('ln', '-sf', 'libamdhip64.so.6', sim_dir / 'libamdhip64.so.7', check: true)

subdir('selftest')
