faults = {
  'breaks_claim': [],
  'crashes': [],
  'drops_k_tail': [],
  'faults': [],
  'hangs': [],
  'ignores_maximum': [],
  'ignores_scale_stride': [],
  'mixes_encodings': [],
  'no_entry_symbol': ['-Dgemmrt_plugin_v1=some_other_function'],
  'null_slot': [],
  'short_vtable': [],
  'varies_between_runs': [],
  'wraps_at_4_gib': [],
  'writes_idle_rows': [],
  'writes_past_d': [],
  'wrong_major_version': ['-Dgemmrt_plugin_v1=gemmrt_plugin_v2'],
}

faulty_plugins = []
foreach fault, defines : faults
  faulty_plugins += shared_module(
    fault,
    'faulty_plugin.c',
    name_prefix: '',
    c_args: [
      '-DFAULT="@0@"'.format(fault),
      '-DSOUND_PLUGIN="@0@"'.format(plugin_by_name['cpu'].full_path()),
      defines,
    ],
    include_directories: public_include,
    dependencies: libdl,
    gnu_symbol_visibility: 'hidden',
  )
endforeach

faulty_plugins += import('fs').copyfile('not_elf.txt', 'not_elf.so')
faulty_plugin_dir = meson.current_build_dir()
