# A library for each cost model, from these files of its folder.
fit_models = {
  'gemm': ['config', 'cost', 'defaults', 'name', 'problem', 'realign', 'scales', 'shared_layout'],
  'linear': ['config', 'cost', 'problem', 'shared_layout', 'vector', 'wide'],
  'moe': ['config', 'cost', 'problem'],
}

fit_libraries = []
foreach operation, names : fit_models
  sources = [operation + '.c', 'model.c', '../../backends/cuda_hopper/device.c']
  foreach name : names
    sources += '../../backends/cuda_hopper' / operation / name + '.c'
  endforeach
  fit_libraries += shared_module(
    operation,
    sources,
    c_args: ['-DHOPPER_FITTING', '-fno-math-errno'],
    dependencies: [cuda_common_dep, libm],
    name_prefix: '',
    build_by_default: false,
  )
endforeach
alias_target('fit', fit_libraries)
