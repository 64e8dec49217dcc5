if not is_variable('gemmctl_exe')
  subdir_done()
endif

test(
  'report',
  find_program('test_report.sh'),
  args: [files('../../scripts/report.sh'), gemmctl_exe],
  env: {'GEMMRT_PLUGIN_PATH': cpu_plugin.full_path()},
  depends: cpu_plugin,
  timeout: 120,
)
