common_include = include_directories('..')

core_sources = files(
  'error.c',
  'operations/footprint.c',
  'operations/gate.c',
  'operations/gemm.c',
  'operations/layout.c',
  'operations/linear.c',
  'operations/moe.c',
  'operations/problem.c',
  'operations/problem_features.c',
  'operations/quantize.c',
  'operations/scaling.c',
  'planning/cache.c',
  'planning/entry_points.c',
  'planning/locks.c',
  'planning/plan.c',
  'runtime/device.c',
  'runtime/loader.c',
  'runtime/memory.c',
  'runtime/plugin_file.c',
  'runtime/runtime.c',
  'runtime/timer.c',
  'sized.c',
  'tuning/file.c',
  'tuning/record.c',
  'tuning/save.c',
  'tuning/tuning.c',
  'weights/convert.c',
  'weights/fp8.c',
)

core_symbols = meson.current_source_dir() / 'libgemmrt.map'

gemmrt_lib = shared_library(
  'gemmrt',
  core_sources,
  include_directories: [public_include, common_include],
  dependencies: [libm, libdl, threads],
  gnu_symbol_visibility: 'hidden',
  # Plugins keep the host table for the life of the process, so the library is never unloaded.
  link_args: ['-Wl,--version-script=' + core_symbols, '-Wl,-z,nodelete'],
  link_depends: core_symbols,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

gemmrt_dep = declare_dependency(link_with: gemmrt_lib, include_directories: public_include)

install_headers('../include/gemmrt/gemmrt.h', '../include/gemmrt/plugin.h', subdir: 'gemmrt')

# Its paths start from the file's own folder, so the install can be moved.
pkgconfig_dir = get_option('libdir') / 'pkgconfig'
pkgconfig_to_prefix = []
foreach folder : pkgconfig_dir.split('/')
  pkgconfig_to_prefix += '..'
endforeach
configure_file(
  input: 'gemmrt.pc.in',
  output: 'gemmrt.pc',
  configuration: {
    'PREFIX': pkgconfig_dir.startswith('/') ? get_option('prefix') : '${pcfiledir}' / '/'.join(pkgconfig_to_prefix),
    'INCLUDEDIR': '${prefix}' / get_option('includedir'),
    'LIBDIR': '${prefix}' / get_option('libdir'),
    'VERSION': meson.project_version(),
  },
  install_dir: pkgconfig_dir,
)
