project(
  'gemmrt',
  'c',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=2', 'buildtype=release'],
)

fs = import('fs')
cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-ffp-contract=off', language: 'c')
add_project_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla', language: 'c')

public_include = include_directories('include')
libm = cc.find_library('m')
libdl = dependency('dl')
threads = dependency('threads')
cmocka = dependency('cmocka', required: get_option('tests'))
# A wheel cannot ask for system libraries.
jansson = dependency('jansson', required: get_option('gemmctl'), static: get_option('wheel'))

plugin_install_dir = get_option('libdir') / 'gemmrt'

subdir('core')
subdir('backends')
if jansson.found()
  subdir('tools/gemmctl')
endif
if cuda_headers_found
  subdir('tools/fit')
endif
if get_option('wheel')
  subdir('python')
else
  subdir('examples')
endif
if cmocka.found()
  subdir('tests')
endif
subdir('scripts')

summary(
  {
    'plugins': plugin_names,
    'gemmctl': jansson.found(),
    'tests and conformance suite': cmocka.found(),
    'gfx942 simulator': get_variable('sim_found', false),
  },
  section: 'Parts',
  bool_yn: true,
  list_sep: ', ',
)
