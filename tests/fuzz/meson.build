# tests/fuzz/run builds these with libFuzzer. Any other build replays their seeds as tests.
if not is_variable('gemmctl_exe')
  subdir_done()
endif

with_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')

fuzz_support = static_library(
  'fuzz_support',
  'fuzz.c',
  include_directories: [common_include, gemmctl_include],
  dependencies: [gemmrt_dep, jansson, libm],
)

fuzz_seeds = {
  'csv': files('seeds/csv/quoted.csv', 'seeds/csv/spreadsheet.csv'),
  'safetensors': files('seeds/safetensors/layers.safetensors'),
  'shape': files('seeds/shape/dense.txt', 'seeds/shape/grouped.txt'),
  'tuning': files('seeds/tuning/cpu.txt'),
}

foreach name, seeds : fuzz_seeds
  fuzzer = executable(
    'fuzz_' + name,
    'fuzz_' + name + '.c',
    with_libfuzzer ? [] : 'replay.c',
    c_args: '-DCPU_PLUGIN="@0@"'.format(cpu_plugin.full_path()),
    include_directories: [common_include, gemmctl_include],
    link_with: [fuzz_support, gemmctl_readers],
    link_args: with_libfuzzer ? '-fsanitize=fuzzer' : [],
    link_depends: cpu_plugin,
    dependencies: [gemmrt_dep, jansson, libm],
  )
  test('fuzz seeds ' + name, fuzzer, args: seeds, suite: 'fuzz')
endforeach
