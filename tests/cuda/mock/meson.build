# Never installed. Other programs get the mocks with LD_LIBRARY_PATH set to mock_cuda_dir.
mock_cuda_dir = meson.current_build_dir()
mock_cuda_lib = shared_library(
  'cuda',
  files('mock_driver.c', 'mock_kernels.c', 'mock_streams.c'),
  dependencies: [cuda_headers_dep, threads],
  gnu_symbol_visibility: 'hidden',
  soversion: '1',
)
mock_cuda_dep = declare_dependency(
  link_with: mock_cuda_lib,
  include_directories: include_directories('.'),
  dependencies: cuda_headers_dep,
)

mock_libraries = [mock_cuda_lib]
if cublaslt_found
  mock_libraries += shared_library(
    'cublasLt',
    files('mock_cublaslt.c'),
    dependencies: [cuda_headers_dep, libm],
    gnu_symbol_visibility: 'hidden',
    soversion: '13',
  )
endif
