plugin_files = []
foreach plugin : plugins
  plugin_files += plugin.full_path()
endforeach
test_plugin_path = ':'.join(plugin_files)

subdir('sim')
subdir('conformance')
subdir('core')
subdir('backends')
subdir('gemmctl')
subdir('cuda')
subdir('cuda_hopper')
subdir('hip_cdna3')
subdir('compat')
