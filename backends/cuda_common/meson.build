cuda_headers_dep = dependency('', required: false)
cuda_common_dep = dependency('', required: false)

find_cuda = find_program('find_cuda.py')
nvcc_path = run_command(find_cuda, 'nvcc', check: true).stdout().strip()
nvcc = find_program(nvcc_path == '' ? 'nvcc' : nvcc_path, required: false)

# pip's CUDA 12 wheels spread the headers over several folders.
cuda_header_args = []
foreach header : ['cuda.h', 'crt/host_defines.h', 'cublasLt.h']
  folder = run_command(find_cuda, header, check: true).stdout().strip()
  if folder not in ['', '/usr/include'] and '-isystem' + folder not in cuda_header_args
    cuda_header_args += '-isystem' + folder
  endif
endforeach
cuda_headers_found = cc.has_header_symbol(
  'cudaTypedefs.h',
  'PFN_cuTensorMapEncodeTiled_v12000',
  args: cuda_header_args,
)
if not cuda_headers_found
  subdir_done()
endif

cuda_headers_dep = declare_dependency(
  compile_args: cuda_header_args,
  include_directories: kit_include,
)
cuda_common_dep = declare_dependency(
  link_with: static_library(
    'cuda_common',
    files('cuda_device.c', 'cuda_driver.c', 'cuda_kit.c'),
    dependencies: [cuda_headers_dep, libdl, threads],
    gnu_symbol_visibility: 'hidden',
    pic: true,
  ),
  dependencies: [cuda_headers_dep, kit_dep, libdl],
)
