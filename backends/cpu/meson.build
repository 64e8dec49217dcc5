cpu_plugin = shared_module(
  'cpu',
  files('gemm.c', 'kernels.c', 'parallel.c', 'plugin.c', 'quantize.c', 'rows.c'),
  name_prefix: '',
  include_directories: [public_include, common_include, backends_include],
  dependencies: [libm, threads],
  gnu_symbol_visibility: 'hidden',
  # Its conversion loops rely on the compiler's vectoriser.
  override_options: ['optimization=3'],
  install: true,
  install_dir: plugin_install_dir,
)
plugins += cpu_plugin
