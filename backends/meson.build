backends_include = include_directories('.')

# Each backend appends its shared module.
plugins = []

subdir('cpu')
subdir('cuda_common')
subdir('cuda_hopper')
subdir('cublaslt')
subdir('hip_cdna3')
