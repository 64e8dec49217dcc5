# What reads users' files and command lines; the fuzzers build these too.
gemmctl_reader_sources = files(
  'checkpoint.c',
  'model.c',
  'report.c',
  'safetensors.c',
  'shapes.c',
  'shapes_csv.c',
)
gemmctl_include = include_directories('.')

gemmctl_exe = executable(
  'gemmctl',
  gemmctl_reader_sources,
  'bench.c',
  'bench_quantize.c',
  'candidates.c',
  'contender.c',
  'device.c',
  'explain.c',
  'info.c',
  'interrupt.c',
  'main.c',
  'options.c',
  'output.c',
  'pool.c',
  'problem.c',
  'reference.c',
  'run.c',
  'run_operand.c',
  'safetensors_write.c',
  'speedups.c',
  'stopwatch.c',
  'tune.c',
  'workload.c',
  include_directories: common_include,
  dependencies: [gemmrt_dep, jansson, libm],
  # The wheel takes the built file, and puts it beside the library.
  build_rpath: get_option('wheel') ? '$ORIGIN' : '',
  install_rpath: '$ORIGIN' / '..' / get_option('libdir'),
  install: true,
)

install_man('gemmctl.1')
