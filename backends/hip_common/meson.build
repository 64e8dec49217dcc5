hip_common_dep = declare_dependency(
  sources: files('hip_device.c', 'hip_kit.c', 'hip_runtime.c'),
  dependencies: [kit_dep, libdl],
)
