# The kernels are compiled once for each instruction set, and the plugin chooses at run time.
cpu_instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  cpu_instruction_sets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512bw', '-mfma'],
  }
endif

cpu_kernels = []
foreach name, flags : cpu_instruction_sets
  cpu_kernels += static_library(
    'cpu_' + name,
    files('gemm.c', 'linear.c', 'moe.c', 'quantize.c'),
    c_args: [flags, '-fno-trapping-math', '-DINSTRUCTION_SET=' + name],
    include_directories: kit_include,
    gnu_symbol_visibility: 'hidden',
    pic: true,
  )
endforeach

cpu_plugin = shared_module(
  'cpu',
  files('host_facts.c', 'plugin.c', 'threads.c'),
  link_with: cpu_kernels,
  dependencies: [kit_dep, libm],
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_install_dir,
)
plugins += cpu_plugin
