first_gemm_exe = executable('first_gemm', 'first_gemm.c', dependencies: gemmrt_dep)
moe_layer_exe = executable('moe_layer', 'moe_layer.c', dependencies: [gemmrt_dep, libm])

minimal_plugin = shared_module(
  'minimal',
  'plugin/minimal.c',
  name_prefix: '',
  include_directories: public_include,
  gnu_symbol_visibility: 'hidden',
)
