faults = {
  'breaks_claim': [],
  'crashes': [],
  'drops_k_tail': [],
  'faults': [],
  'hangs': [],
  'ignores_given_scale': [],
  'ignores_maximum': [],
  'ignores_scale_stride': [],
  'linear_does_not_quantize': [],
  'linear_has_bits_of_its_own': [],
  'linear_ignores_pow2': [],
  'linear_misreads_least_e8m0': [],
  'linear_scales_whole_rows': [],
  'linear_swaps_nibbles': [],
  'mixes_encodings': [],
  'moe_cuts_ids_to_32_bits': [],
  'moe_does_not_quantize': [],
  'moe_drops_repeated_ids': [],
  'moe_ignores_limit': [],
  'moe_keeps_first_ids': [],
  'moe_spreads_nan': [],
  'moe_takes_tanh_for_erf': [],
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
    files('faulty_plugin.c', 'layer_faults.c'),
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
