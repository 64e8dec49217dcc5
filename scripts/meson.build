# For ./dev: a target for each of its commands, and a file that says where the results are.
paths = {'plugins': ':'.join(plugin_files), 'gemmctl': '', 'conformance': '', 'sim': ''}
if is_variable('gemmctl_exe')
  paths += {'gemmctl': gemmctl_exe.full_path()}
  alias_target('dev-gemmctl', gemmctl_exe, plugins)
  if get_variable('sim_found', false)
    paths += {'sim': sim_dir}
    alias_target('dev-sim', gemmctl_exe, sim_lib, plugins)
  endif
endif
if is_variable('conformance_exe')
  paths += {'conformance': conformance_exe.full_path()}
  alias_target('dev-conformance', conformance_exe, plugins)
endif
configure_file(input: 'paths.txt.in', output: 'paths.txt', configuration: paths)
