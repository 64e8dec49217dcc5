project(
  'gemmrt',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', language: 'c')
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla', language: 'c')

public_include = include_directories('include')
libm = cc.find_library('m')
libdl = dependency('dl')
threads = dependency('threads')
cmocka = dependency('cmocka', required: get_option('tests'))

plugin_install_dir = get_option('libdir') / 'gemmrt'

subdir('core')
subdir('backends')
subdir('tools/gemmctl')
subdir('examples')
if cmocka.found()
  subdir('tests')
endif
