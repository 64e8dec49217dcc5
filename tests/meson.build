test_plugin_path = ':'.join(plugin_files)

# Tests that this build cannot have, each with the reason. They count as skipped.
tests_left_out = {}

subdir('support')
subdir('sim')
subdir('conformance')
subdir('core')
subdir('backends')
subdir('gemmctl')
subdir('report')
subdir('fuzz')
subdir('cuda')
subdir('cuda_hopper')
subdir('hip_cdna3')
subdir('compat')

foreach name, reason : tests_left_out
  test(name, find_program('sh'), args: ['-c', 'echo "$0"; exit 77', reason])
endforeach
