backends_include = include_directories('.')

# Each backend appends its shared module.
plugins = []

subdir('kit')
subdir('cpu')
subdir('cuda_common')
subdir('cuda_hopper')
subdir('cublaslt')
subdir('hip_common')
subdir('hip_cdna3')

plugin_files = []
plugin_names = []
foreach plugin : plugins
  plugin_files += plugin.full_path()
  plugin_names += fs.stem(plugin.full_path())
endforeach
