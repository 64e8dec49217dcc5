cublaslt_found = get_option('cublaslt').require(
  cuda_headers_found and cc.check_header('cublasLt.h', dependencies: cuda_headers_dep),
  error_message: 'the CUDA 12 or 13 headers, with cublasLt.h, were not found',
).allowed()

if cublaslt_found
  cublaslt_plugin = shared_module(
    'cublaslt',
    files('lt_library.c', 'lt_matmul.c', 'lt_problem.c', 'plugin.c'),
    dependencies: [cuda_common_dep, libm],
    name_prefix: '',
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: plugin_install_dir,
  )
  plugins += cublaslt_plugin
endif
