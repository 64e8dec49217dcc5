suite_texts = []
foreach name : ['deepseek', 'dense', 'moe']
  suite_texts += '{"@0@", "@1@"}'.format(name, ' '.join(fs.read('../suites' / name + '.csv').split()))
endforeach
configure_file(output: 'suite_texts.h', configuration: {'SUITE_TEXTS': ', '.join(suite_texts)})

# What reads users' files; the fuzzers build these too.
gemmctl_reader_sources = files(
  'formats/checkpoint.c',
  'formats/model.c',
  'formats/safetensors.c',
  'formats/shapes.c',
  'formats/shapes_csv.c',
  'report.c',
)
gemmctl_include = include_directories('.')

gemmctl_exe = executable(
  'gemmctl',
  gemmctl_reader_sources,
  'commands/bench.c',
  'commands/bench_quantize.c',
  'commands/candidates.c',
  'commands/explain.c',
  'commands/info.c',
  'commands/options.c',
  'commands/run.c',
  'commands/run_operand.c',
  'commands/sweep.c',
  'commands/tune.c',
  'device.c',
  'formats/safetensors_write.c',
  'interrupt.c',
  'main.c',
  'measure/contender.c',
  'measure/operation.c',
  'measure/operations/gemm.c',
  'measure/operations/quantize.c',
  'measure/pool.c',
  'measure/reference.c',
  'measure/stopwatch.c',
  'measure/workload.c',
  'output.c',
  include_directories: common_include,
  dependencies: [gemmrt_dep, jansson, libm],
  # The wheel takes the built file, and puts it beside the library.
  build_rpath: get_option('wheel') ? '$ORIGIN' : '',
  install_rpath: '$ORIGIN' / '..' / get_option('libdir'),
  install: true,
)

install_man('gemmctl.1')
