if not hip_cdna3_found
  tests_left_out += {'cdna3': 'needs the hip_cdna3 plugin'}
  subdir_done()
endif

cdna3_test_include = [public_include, common_include, backends_include]
cdna3_test_env = {'GEMMRT_PLUGIN_PATH': hip_cdna3_plugin.full_path()}

test(
  'cdna3_code_object',
  executable(
    'test_code_object',
    'test_code_object.c',
    hip_cdna3_kernel_table,
    include_directories: cdna3_test_include,
    dependencies: [cmocka, libdl],
  ),
  args: hip_cdna3_code_objects,
  suite: 'cdna3',
)

hip_headers = run_command(
  'sh', '-c', 'echo "${GEMMRT_HIP_HEADERS:-${ROCM_PATH:-/opt/rocm}/include}"',
  check: true,
).stdout().strip()
test(
  'cdna3_hip_headers',
  executable(
    'test_hip_headers',
    'test_hip_headers.c',
    c_args: ['-D__HIP_PLATFORM_AMD__', '-idirafter', hip_headers],
    include_directories: cdna3_test_include,
  ),
  suite: 'cdna3',
)

test_runtimes = executable('test_runtimes', 'test_runtimes.c', dependencies: [support_dep, gemmrt_dep, libdl])
stand_ins = [shared_module('amdhip64_old', 'old_runtime.c')] + (sim_found ? [sim_lib] : [])
stand_in_paths = []
foreach library : stand_ins
  stand_in_paths += library.full_path()
endforeach
test(
  'cdna3_runtimes',
  test_runtimes,
  args: stand_in_paths,
  env: cdna3_test_env,
  depends: [hip_cdna3_plugin, stand_ins],
  suite: 'cdna3',
)
# AMD's runtime never frees what it starts with, which the sanitizers would report.
test(
  'cdna3_amd_runtime',
  test_runtimes,
  env: cdna3_test_env,
  depends: hip_cdna3_plugin,
  suite: ['cdna3', 'slow'],
)

if not sim_found
  tests_left_out += {'cdna3 on the simulator': 'needs the simulator'}
  subdir_done()
endif

cdna3_test_deps = [support_dep, gemmrt_dep, sim_dep, threads]
cdna3_harness = static_library(
  'cdna3_harness',
  files('harness.c', 'product.c', 'sampling.c'),
  hip_cdna3_kernel_table,
  c_args: sim_args, # the reference takes longer than the simulation
  include_directories: cdna3_test_include,
  dependencies: cdna3_test_deps,
)

# program: [test name, arguments, suites beside cdna3]...
foreach program, runs : {
  'driver': [['driver', [], ['threads']]],
  'planner': [['planner', [], []]],
  'quantize': [['quantize', [], []]],
  'composed': [['composed', [], []]],
  'layers': [['layers', [], []]],
  'gemm': [['gemm', [], ['slow']]],
  'counts': [['counts', [], ['slow']]],
  'deepseek': [['deepseek_plain', ['plain'], ['slow']], ['deepseek_shuffled', ['shuffled'], ['slow']]],
}
  test_program = executable(
    'test_' + program,
    'test_' + program + '.c',
    include_directories: cdna3_test_include,
    link_with: cdna3_harness,
    dependencies: cdna3_test_deps,
  )
  foreach run : runs
    test(
      'cdna3_' + run[0],
      test_program,
      args: run[1],
      env: cdna3_test_env,
      depends: hip_cdna3_plugin,
      suite: ['cdna3'] + run[2],
      timeout: 600,
    )
  endforeach
endforeach

test(
  'cdna3_group_of_row',
  group_of_row_test,
  args: 'hip_cdna3',
  env: cdna3_test_env + {'LD_LIBRARY_PATH': fs.parent(sim_lib.full_path())},
  depends: [hip_cdna3_plugin, sim_lib],
  suite: ['cdna3', 'slow'],
  timeout: 120,
)
