# The wheel takes only what is tagged here. It cannot hold the library's symbolic links, so it gets
# copies of the native files, laid out so that each finds the others beside itself.
python = import('python').find_installation(pure: true)

install_subdir(
  'gemmrt',
  exclude_directories: ['__pycache__', 'torch/__pycache__', 'transformers/__pycache__', 'vllm/__pycache__'],
  install_dir: python.get_install_dir(),
  install_tag: 'wheel',
)

bundled = [[gemmrt_lib, 'libgemmrt.so.0', get_option('libdir')]]
foreach plugin : plugins
  bundled += [[plugin, fs.name(plugin.full_path()), plugin_install_dir]]
endforeach
if is_variable('gemmctl_exe')
  bundled += [[gemmctl_exe, 'gemmctl', get_option('libdir')]]
endif

foreach file : bundled
  custom_target(
    'bundle ' + file[1],
    input: file[0],
    output: file[1],
    command: ['cp', '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: file[2],
    install_tag: 'wheel',
  )
endforeach
