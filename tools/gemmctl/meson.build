suites = ['dense', 'deepseek', 'moe', 'unaligned', 'linear', 'linear-4bit', 'moe-layer', 'moe-4bit']
suite_texts = []
foreach name : suites
  suite_texts += '{"@0@", "@1@"}'.format(name, ' '.join(fs.read('../suites' / name + '.csv').split()))
endforeach
configure_file(
  output: 'suite_texts.h',
  configuration: {'SUITE_NAMES': '"@0@"'.format('|'.join(suites)), 'SUITE_TEXTS': ', '.join(suite_texts)},
)

# What reads users' files; the fuzzers and the tests link it too.
gemmctl_readers = static_library(
  'gemmctl_readers',
  'formats/catalogue.c',
  'formats/checkpoint.c',
  'formats/layers.c',
  'formats/model.c',
  'formats/safetensors.c',
  'formats/scale_shape.c',
  'formats/shapes.c',
  'formats/shapes_csv.c',
  'formats/table.c',
  'formats/table_header.c',
  'formats/weights.c',
  'report.c',
  include_directories: common_include,
  dependencies: [gemmrt_dep, jansson, libm],
)
gemmctl_include = include_directories('.')

gemmctl_exe = executable(
  'gemmctl',
  'commands/bench.c',
  'commands/bench_quantize.c',
  'commands/buffers.c',
  'commands/candidates.c',
  'commands/explain.c',
  'commands/info.c',
  'commands/option_table.c',
  'commands/options.c',
  'commands/run.c',
  'commands/run_operand.c',
  'commands/sweep.c',
  'commands/sweep_options.c',
  'commands/tune.c',
  'device.c',
  'formats/safetensors_write.c',
  'formats/source.c',
  'interrupt.c',
  'main.c',
  'measure/contender.c',
  'measure/layouts.c',
  'measure/operation.c',
  'measure/operations/gemm.c',
  'measure/operations/linear.c',
  'measure/operations/moe.c',
  'measure/operations/quantize.c',
  'measure/pool.c',
  'measure/reference.c',
  'measure/stopwatch.c',
  'measure/workload.c',
  'output.c',
  link_with: gemmctl_readers,
  include_directories: common_include,
  dependencies: [gemmrt_dep, jansson, libm],
  # The wheel takes the built file, and puts it beside the library.
  build_rpath: get_option('wheel') ? '$ORIGIN' : '',
  install_rpath: '$ORIGIN' / '..' / get_option('libdir'),
  install: true,
)

install_man('gemmctl.1')
