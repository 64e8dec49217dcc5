backend_test_env = {'GEMMRT_PLUGIN_PATH': cpu_plugin.full_path()}

# meson test -C BUILD --benchmark --verbose
openblas = dependency('openblas', required: false)
if openblas.found()
  compare_openblas = executable(
    'compare_openblas',
    'compare_openblas.c',
    include_directories: common_include,
    dependencies: [gemmrt_dep, libm, openblas.as_system()],
  )
  benchmark('cpu against OpenBLAS', compare_openblas, env: backend_test_env, depends: cpu_plugin, timeout: 300)
endif
