# The simulator's own tests. Their kernels may use what the plugin's leave out.
selftest_kernels = custom_target(
  'selftest.co',
  input: 'kernels/all.hip',
  output: 'selftest.co',
  depend_files: files(
    'expressions.h',
    'hazards.h',
    'kernels/broken.hip',
    'kernels/counted.hip',
    'kernels/hazards.hip',
    'kernels/instructions.hip',
    'kernels/prelude.hip',
    'lane_moves.h',
    'mistakes.h',
  ),
  command: [
    hip_clang, hip_flags, '-Xclang', '-target-feature', '-Xclang', '+packed-fp32-ops',
    '@INPUT@', '-o', '@OUTPUT@',
  ],
)

selftest_harness = static_library(
  'sim_harness',
  'harness.c',
  c_args: '-DKERNELS_FILE="@0@"'.format(selftest_kernels.full_path()),
  dependencies: [sim_dep, support_dep],
)

foreach name : ['arithmetic', 'checks', 'counters', 'lanes', 'matrix', 'runtime', 'wait_states']
  program = executable(
    'test_' + name,
    'test_' + name + '.c',
    link_with: selftest_harness,
    dependencies: [sim_dep, support_dep],
  )
  test(
    'simulator ' + name,
    program,
    args: name == 'wait_states' ? hip_cdna3_code_objects : [],
    depends: selftest_kernels,
    suite: 'simulator',
    timeout: 120,
  )
endforeach
