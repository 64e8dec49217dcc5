<abi-corpus version='2.1' soname='libgemmrt_with_types.so'>
  <elf-function-symbols>
    <elf-symbol name='gemmrt_alloc' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_convert' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_copy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_device' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_plugin' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_weights' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_device_facts' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_device_features' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_dtype_name' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_dtype_size' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_quantize' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_feature_name' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_fill' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_free' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm_candidates' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm_features' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_get_device' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_last_error' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_matrix_bytes' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_choice' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_destroy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_quantize' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plugin_count' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plugin_v1' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_quantize' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_quantize_candidates' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_quantize_features' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_runtime_create' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_runtime_destroy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_scale_bytes' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_status_name' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_stream_create' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_stream_destroy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_stream_wait' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_timer_create' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_timer_destroy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_timer_run' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_tuning_load' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_tuning_save' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_version' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='../core/convert.c' language='LANG_C11'>
    <enum-decl name='gemmrt_dtype' id='type-id-1'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_DTYPE_NONE' value='0'/>
      <enumerator name='GEMMRT_F32' value='1'/>
      <enumerator name='GEMMRT_F16' value='2'/>
      <enumerator name='GEMMRT_BF16' value='3'/>
      <enumerator name='GEMMRT_F8_E4M3FN' value='4'/>
      <enumerator name='GEMMRT_F8_E4M3FNUZ' value='5'/>
    </enum-decl>
    <enum-decl name='gemmrt_packing' id='type-id-3'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_STRIDED' value='0'/>
      <enumerator name='GEMMRT_SHUFFLED' value='1'/>
    </enum-decl>
    <enum-decl name='gemmrt_status' id='type-id-4'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_OK' value='0'/>
      <enumerator name='GEMMRT_INVALID' value='1'/>
      <enumerator name='GEMMRT_UNSUPPORTED' value='2'/>
      <enumerator name='GEMMRT_UNAVAILABLE' value='3'/>
      <enumerator name='GEMMRT_OUT_OF_MEMORY' value='4'/>
      <enumerator name='GEMMRT_DEVICE_FAULT' value='5'/>
    </enum-decl>
    <type-decl name='long int' size-in-bits='64' id='type-id-5'/>
    <class-decl name='gemmrt_convert_desc' size-in-bits='1536' is-struct='yes' visibility='default' id='type-id-6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cols' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='batch' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='in' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='out' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='in_scale' type-id='type-id-10' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='out_scale' type-id='type-id-10' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_matrix' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-11'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='packing' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stride_row' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stride_col' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride_batch' type-id='type-id-8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_scale' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-14'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='block_mn' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='block_k' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride_mn' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stride_k' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stride_batch' type-id='type-id-8' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='type-id-5' id='type-id-15'/>
    <typedef-decl name='__uint32_t' type-id='type-id-16' id='type-id-17'/>
    <typedef-decl name='gemmrt_convert_desc' type-id='type-id-6' id='type-id-18'/>
    <typedef-decl name='gemmrt_device' type-id='type-id-19' id='type-id-20'/>
    <typedef-decl name='gemmrt_dtype' type-id='type-id-1' id='type-id-12'/>
    <typedef-decl name='gemmrt_matrix' type-id='type-id-11' id='type-id-9'/>
    <typedef-decl name='gemmrt_packing' type-id='type-id-3' id='type-id-13'/>
    <typedef-decl name='gemmrt_scale' type-id='type-id-14' id='type-id-10'/>
    <typedef-decl name='gemmrt_status' type-id='type-id-4' id='type-id-21'/>
    <typedef-decl name='int64_t' type-id='type-id-15' id='type-id-8'/>
    <typedef-decl name='uint32_t' type-id='type-id-17' id='type-id-7'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='type-id-2'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-16'/>
    <qualified-type-def type-id='type-id-18' const='yes' id='type-id-22'/>
    <pointer-type-def type-id='type-id-22' size-in-bits='64' id='type-id-23'/>
    <qualified-type-def type-id='type-id-20' const='yes' id='type-id-24'/>
    <pointer-type-def type-id='type-id-24' size-in-bits='64' id='type-id-25'/>
    <pointer-type-def type-id='type-id-18' size-in-bits='64' id='type-id-26'/>
    <pointer-type-def type-id='type-id-8' size-in-bits='64' id='type-id-27'/>
    <pointer-type-def type-id='type-id-28' size-in-bits='64' id='type-id-29'/>
    <type-decl name='void' id='type-id-28'/>
    <function-decl name='gemmrt_convert' mangled-name='gemmrt_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_convert@@GEMMRT_0.1'>
      <parameter type-id='type-id-23'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-27'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_describe_weights' mangled-name='gemmrt_describe_weights' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_weights@@GEMMRT_0.1'>
      <parameter type-id='type-id-25'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-12'/>
      <parameter type-id='type-id-26'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <class-decl name='gemmrt_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-19'/>
  </abi-instr>
  <abi-instr address-size='64' path='../core/device.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='type-id-30'/>
    <array-type-def dimensions='1' type-id='type-id-30' size-in-bits='1024' id='type-id-31'>
      <subrange length='128' type-id='type-id-32' id='type-id-33'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-30' size-in-bits='256' id='type-id-34'>
      <subrange length='32' type-id='type-id-32' id='type-id-35'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-30' size-in-bits='512' id='type-id-36'>
      <subrange length='64' type-id='type-id-32' id='type-id-37'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='type-id-38'/>
    <enum-decl name='gemmrt_operation' id='type-id-39'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_OP_GEMM' value='1'/>
      <enumerator name='GEMMRT_OP_QUANTIZE' value='2'/>
    </enum-decl>
    <enum-decl name='gemmrt_platform' id='type-id-40'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_PLATFORM_HOST' value='1'/>
      <enumerator name='GEMMRT_PLATFORM_CUDA' value='2'/>
      <enumerator name='GEMMRT_PLATFORM_ROCM' value='10'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='type-id-41'/>
    <class-decl name='gemmrt_device_info' size-in-bits='2304' is-struct='yes' visibility='default' id='type-id-42'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='type-id-36' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='name' type-id='type-id-31' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='architecture' type-id='type-id-34' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='platform' type-id='type-id-43' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1888'>
        <var-decl name='ordinal' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='compute_units' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1952'>
        <var-decl name='native_fp8' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='preferred_packing' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2016'>
        <var-decl name='shared_memory_bytes' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='memory_bytes' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='peak_f16_tflops' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='peak_fp8_tflops' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='peak_gb_per_second' type-id='type-id-38' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='type-id-41' id='type-id-46'/>
    <typedef-decl name='__uint64_t' type-id='type-id-32' id='type-id-47'/>
    <typedef-decl name='gemmrt_device_info' type-id='type-id-42' id='type-id-48'/>
    <typedef-decl name='gemmrt_features' type-id='type-id-45' id='type-id-49'/>
    <typedef-decl name='gemmrt_operation' type-id='type-id-39' id='type-id-50'/>
    <typedef-decl name='gemmrt_platform' type-id='type-id-40' id='type-id-43'/>
    <typedef-decl name='gemmrt_runtime' type-id='type-id-51' id='type-id-52'/>
    <typedef-decl name='int32_t' type-id='type-id-46' id='type-id-44'/>
    <typedef-decl name='uint64_t' type-id='type-id-47' id='type-id-45'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-32'/>
    <qualified-type-def type-id='type-id-30' const='yes' id='type-id-53'/>
    <pointer-type-def type-id='type-id-53' size-in-bits='64' id='type-id-54'/>
    <qualified-type-def type-id='type-id-48' const='yes' id='type-id-55'/>
    <pointer-type-def type-id='type-id-55' size-in-bits='64' id='type-id-56'/>
    <pointer-type-def type-id='type-id-20' size-in-bits='64' id='type-id-57'/>
    <pointer-type-def type-id='type-id-57' size-in-bits='64' id='type-id-58'/>
    <pointer-type-def type-id='type-id-48' size-in-bits='64' id='type-id-59'/>
    <pointer-type-def type-id='type-id-49' size-in-bits='64' id='type-id-60'/>
    <pointer-type-def type-id='type-id-52' size-in-bits='64' id='type-id-61'/>
    <function-decl name='gemmrt_describe_device' mangled-name='gemmrt_describe_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_device@@GEMMRT_0.1'>
      <parameter type-id='type-id-61'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-59'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_get_device' mangled-name='gemmrt_get_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_get_device@@GEMMRT_0.1'>
      <parameter type-id='type-id-61'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-58'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_device_facts' mangled-name='gemmrt_device_facts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_device_facts@@GEMMRT_0.1'>
      <parameter type-id='type-id-25'/>
      <return type-id='type-id-56'/>
    </function-decl>
    <function-decl name='gemmrt_device_features' mangled-name='gemmrt_device_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_device_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-25'/>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-12'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-60'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <class-decl name='gemmrt_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-51'/>
  </abi-instr>
  <abi-instr address-size='64' path='../core/dtype.c' language='LANG_C11'>
    <typedef-decl name='size_t' type-id='type-id-32' id='type-id-62'/>
    <function-decl name='gemmrt_dtype_size' mangled-name='gemmrt_dtype_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_dtype_size@@GEMMRT_0.1'>
      <parameter type-id='type-id-12'/>
      <return type-id='type-id-62'/>
    </function-decl>
    <function-decl name='gemmrt_dtype_name' mangled-name='gemmrt_dtype_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_dtype_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-12'/>
      <return type-id='type-id-54'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/error.c' language='LANG_C11'>
    <function-decl name='gemmrt_last_error' mangled-name='gemmrt_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_last_error@@GEMMRT_0.1'>
      <return type-id='type-id-54'/>
    </function-decl>
    <function-decl name='gemmrt_status_name' mangled-name='gemmrt_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_status_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-21'/>
      <return type-id='type-id-54'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/gemm.c' language='LANG_C11'>
    <enum-decl name='gemmrt_search' id='type-id-63'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_SEARCH_BEST' value='0'/>
      <enumerator name='GEMMRT_SEARCH_KERNELS' value='1'/>
      <enumerator name='GEMMRT_SEARCH_ALL' value='2'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='type-id-64'/>
    <class-decl name='gemmrt_candidate' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-65'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kernel' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='note' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='workspace_bytes' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='estimated_microseconds' type-id='type-id-38' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_gemm_args' size-in-bits='896' is-struct='yes' visibility='default' id='type-id-66'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='alpha' type-id='type-id-64' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='beta' type-id='type-id-64' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='a' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='b' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='c' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='d' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='bias' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='a_scale' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='b_scale' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='group_starts' type-id='type-id-67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='group_rows' type-id='type-id-67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='workspace' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='workspace_bytes' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='stream' type-id='type-id-68' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_gemm_desc' size-in-bits='2432' is-struct='yes' visibility='default' id='type-id-69'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='m' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='k' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='batch' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='a' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='b' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='c' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='d' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='bias' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='a_scale' type-id='type-id-10' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='b_scale' type-id='type-id-10' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='expected_group_rows' type-id='type-id-8' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_plan_options' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-70'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='workspace_limit' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='alignment' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='compute_units' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernel' type-id='type-id-54' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_candidate' type-id='type-id-65' id='type-id-71'/>
    <typedef-decl name='gemmrt_candidate_fn' type-id='type-id-72' id='type-id-73'/>
    <typedef-decl name='gemmrt_gemm_args' type-id='type-id-66' id='type-id-74'/>
    <typedef-decl name='gemmrt_gemm_desc' type-id='type-id-69' id='type-id-75'/>
    <typedef-decl name='gemmrt_plan' type-id='type-id-76' id='type-id-77'/>
    <typedef-decl name='gemmrt_plan_options' type-id='type-id-70' id='type-id-78'/>
    <typedef-decl name='gemmrt_search' type-id='type-id-63' id='type-id-79'/>
    <typedef-decl name='gemmrt_stream' type-id='type-id-29' id='type-id-68'/>
    <qualified-type-def type-id='type-id-71' const='yes' id='type-id-80'/>
    <pointer-type-def type-id='type-id-80' size-in-bits='64' id='type-id-81'/>
    <qualified-type-def type-id='type-id-74' const='yes' id='type-id-82'/>
    <pointer-type-def type-id='type-id-82' size-in-bits='64' id='type-id-83'/>
    <qualified-type-def type-id='type-id-75' const='yes' id='type-id-84'/>
    <pointer-type-def type-id='type-id-84' size-in-bits='64' id='type-id-85'/>
    <qualified-type-def type-id='type-id-77' const='yes' id='type-id-86'/>
    <pointer-type-def type-id='type-id-86' size-in-bits='64' id='type-id-87'/>
    <qualified-type-def type-id='type-id-78' const='yes' id='type-id-88'/>
    <pointer-type-def type-id='type-id-88' size-in-bits='64' id='type-id-89'/>
    <qualified-type-def type-id='type-id-44' const='yes' id='type-id-90'/>
    <pointer-type-def type-id='type-id-90' size-in-bits='64' id='type-id-67'/>
    <pointer-type-def type-id='type-id-77' size-in-bits='64' id='type-id-91'/>
    <pointer-type-def type-id='type-id-91' size-in-bits='64' id='type-id-92'/>
    <pointer-type-def type-id='type-id-93' size-in-bits='64' id='type-id-72'/>
    <class-decl name='gemmrt_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-94'/>
    <function-decl name='gemmrt_plan_gemm' mangled-name='gemmrt_plan_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-92'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_execute_gemm' mangled-name='gemmrt_execute_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-83'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_gemm' mangled-name='gemmrt_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-83'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_gemm_candidates' mangled-name='gemmrt_gemm_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm_candidates@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-73'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_gemm_features' mangled-name='gemmrt_gemm_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-60'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <class-decl name='gemmrt_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-76'/>
    <function-type size-in-bits='64' id='type-id-93'>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-81'/>
      <return type-id='type-id-28'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../core/layout.c' language='LANG_C11'>
    <qualified-type-def type-id='type-id-9' const='yes' id='type-id-95'/>
    <pointer-type-def type-id='type-id-95' size-in-bits='64' id='type-id-96'/>
    <qualified-type-def type-id='type-id-10' const='yes' id='type-id-97'/>
    <pointer-type-def type-id='type-id-97' size-in-bits='64' id='type-id-98'/>
    <function-decl name='gemmrt_matrix_bytes' mangled-name='gemmrt_matrix_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_matrix_bytes@@GEMMRT_0.1'>
      <parameter type-id='type-id-96'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <return type-id='type-id-8'/>
    </function-decl>
    <function-decl name='gemmrt_scale_bytes' mangled-name='gemmrt_scale_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_scale_bytes@@GEMMRT_0.1'>
      <parameter type-id='type-id-98'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <parameter type-id='type-id-8'/>
      <return type-id='type-id-8'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/memory.c' language='LANG_C11'>
    <enum-decl name='gemmrt_copy_kind' id='type-id-99'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_HOST_TO_DEVICE' value='1'/>
      <enumerator name='GEMMRT_DEVICE_TO_HOST' value='2'/>
      <enumerator name='GEMMRT_DEVICE_TO_DEVICE' value='3'/>
    </enum-decl>
    <typedef-decl name='__uint8_t' type-id='type-id-100' id='type-id-101'/>
    <typedef-decl name='gemmrt_copy_kind' type-id='type-id-99' id='type-id-102'/>
    <typedef-decl name='uint8_t' type-id='type-id-101' id='type-id-103'/>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-100'/>
    <pointer-type-def type-id='type-id-68' size-in-bits='64' id='type-id-104'/>
    <pointer-type-def type-id='type-id-29' size-in-bits='64' id='type-id-105'/>
    <function-decl name='gemmrt_alloc' mangled-name='gemmrt_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_alloc@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-105'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_free' mangled-name='gemmrt_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_free@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-28'/>
    </function-decl>
    <function-decl name='gemmrt_copy' mangled-name='gemmrt_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_copy@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-102'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_fill' mangled-name='gemmrt_fill' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_fill@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-103'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_stream_create' mangled-name='gemmrt_stream_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-104'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_stream_destroy' mangled-name='gemmrt_stream_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-28'/>
    </function-decl>
    <function-decl name='gemmrt_stream_wait' mangled-name='gemmrt_stream_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_wait@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/plan.c' language='LANG_C11'>
    <function-decl name='gemmrt_plan_choice' mangled-name='gemmrt_plan_choice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_choice@@GEMMRT_0.1'>
      <parameter type-id='type-id-87'/>
      <return type-id='type-id-81'/>
    </function-decl>
    <function-decl name='gemmrt_plan_destroy' mangled-name='gemmrt_plan_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-91'/>
      <return type-id='type-id-28'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/problem_features.c' language='LANG_C11'>
    <function-decl name='gemmrt_feature_name' mangled-name='gemmrt_feature_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_feature_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-49'/>
      <return type-id='type-id-54'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/quantize.c' language='LANG_C11'>
    <class-decl name='gemmrt_quantize_args' size-in-bits='576' is-struct='yes' visibility='default' id='type-id-106'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='in' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='out' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='scale' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='group_starts' type-id='type-id-67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='group_rows' type-id='type-id-67' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='workspace' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='workspace_bytes' type-id='type-id-45' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stream' type-id='type-id-68' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_quantize_desc' size-in-bits='1216' is-struct='yes' visibility='default' id='type-id-107'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cols' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='batch' type-id='type-id-8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='in' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='out' type-id='type-id-9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='scale' type-id='type-id-10' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='max' type-id='type-id-64' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1184'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_quantize_args' type-id='type-id-106' id='type-id-108'/>
    <typedef-decl name='gemmrt_quantize_desc' type-id='type-id-107' id='type-id-109'/>
    <qualified-type-def type-id='type-id-108' const='yes' id='type-id-110'/>
    <pointer-type-def type-id='type-id-110' size-in-bits='64' id='type-id-111'/>
    <qualified-type-def type-id='type-id-109' const='yes' id='type-id-112'/>
    <pointer-type-def type-id='type-id-112' size-in-bits='64' id='type-id-113'/>
    <class-decl name='gemmrt_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-114'/>
    <function-decl name='gemmrt_plan_quantize' mangled-name='gemmrt_plan_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-113'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-92'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_execute_quantize' mangled-name='gemmrt_execute_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-111'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_quantize' mangled-name='gemmrt_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-113'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-111'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_quantize_candidates' mangled-name='gemmrt_quantize_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize_candidates@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-113'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-73'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_quantize_features' mangled-name='gemmrt_quantize_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-113'/>
      <parameter type-id='type-id-89'/>
      <parameter type-id='type-id-60'/>
      <return type-id='type-id-21'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/runtime.c' language='LANG_C11'>
    <enum-decl name='gemmrt_plugin_state' id='type-id-115'>
      <underlying-type type-id='type-id-2'/>
      <enumerator name='GEMMRT_PLUGIN_READY' value='0'/>
      <enumerator name='GEMMRT_PLUGIN_NO_DEVICE' value='1'/>
      <enumerator name='GEMMRT_PLUGIN_REJECTED' value='2'/>
    </enum-decl>
    <class-decl name='gemmrt_plugin_info' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-116'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='state' type-id='type-id-117' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='path' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reason' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='abi_major' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='abi_minor' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_count' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_runtime_options' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-118'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin_path' type-id='type-id-54' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_plugin_info' type-id='type-id-116' id='type-id-119'/>
    <typedef-decl name='gemmrt_plugin_state' type-id='type-id-115' id='type-id-117'/>
    <typedef-decl name='gemmrt_runtime_options' type-id='type-id-118' id='type-id-120'/>
    <qualified-type-def type-id='type-id-52' const='yes' id='type-id-121'/>
    <pointer-type-def type-id='type-id-121' size-in-bits='64' id='type-id-122'/>
    <qualified-type-def type-id='type-id-120' const='yes' id='type-id-123'/>
    <pointer-type-def type-id='type-id-123' size-in-bits='64' id='type-id-124'/>
    <pointer-type-def type-id='type-id-119' size-in-bits='64' id='type-id-125'/>
    <pointer-type-def type-id='type-id-61' size-in-bits='64' id='type-id-126'/>
    <function-decl name='gemmrt_version' mangled-name='gemmrt_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_version@@GEMMRT_0.1'>
      <return type-id='type-id-54'/>
    </function-decl>
    <function-decl name='gemmrt_runtime_create' mangled-name='gemmrt_runtime_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_runtime_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-124'/>
      <parameter type-id='type-id-126'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_runtime_destroy' mangled-name='gemmrt_runtime_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_runtime_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-61'/>
      <return type-id='type-id-28'/>
    </function-decl>
    <function-decl name='gemmrt_plugin_count' mangled-name='gemmrt_plugin_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plugin_count@@GEMMRT_0.1'>
      <parameter type-id='type-id-122'/>
      <return type-id='type-id-44'/>
    </function-decl>
    <function-decl name='gemmrt_describe_plugin' mangled-name='gemmrt_describe_plugin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_plugin@@GEMMRT_0.1'>
      <parameter type-id='type-id-61'/>
      <parameter type-id='type-id-44'/>
      <parameter type-id='type-id-125'/>
      <return type-id='type-id-21'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/timer.c' language='LANG_C11'>
    <typedef-decl name='gemmrt_enqueue_fn' type-id='type-id-127' id='type-id-128'/>
    <typedef-decl name='gemmrt_timer' type-id='type-id-129' id='type-id-130'/>
    <pointer-type-def type-id='type-id-38' size-in-bits='64' id='type-id-131'/>
    <pointer-type-def type-id='type-id-130' size-in-bits='64' id='type-id-132'/>
    <pointer-type-def type-id='type-id-132' size-in-bits='64' id='type-id-133'/>
    <pointer-type-def type-id='type-id-134' size-in-bits='64' id='type-id-127'/>
    <class-decl name='gemmrt_timer' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-129'/>
    <function-decl name='gemmrt_timer_create' mangled-name='gemmrt_timer_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-57'/>
      <parameter type-id='type-id-128'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-133'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_timer_run' mangled-name='gemmrt_timer_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_run@@GEMMRT_0.1'>
      <parameter type-id='type-id-132'/>
      <parameter type-id='type-id-131'/>
      <return type-id='type-id-21'/>
    </function-decl>
    <function-decl name='gemmrt_timer_destroy' mangled-name='gemmrt_timer_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-132'/>
      <return type-id='type-id-28'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-134'>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../core/tuning.c' language='LANG_C11'>
    <function-decl name='gemmrt_tuning_load' mangled-name='gemmrt_tuning_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_tuning_load@@GEMMRT_0.1'>
      <parameter type-id='type-id-61'/>
      <parameter type-id='type-id-54'/>
      <return type-id='type-id-21'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../core/tuning_save.c' language='LANG_C11'>
    <function-decl name='gemmrt_tuning_save' mangled-name='gemmrt_tuning_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_tuning_save@@GEMMRT_0.1'>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-38'/>
      <parameter type-id='type-id-54'/>
      <return type-id='type-id-21'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../examples/plugin/minimal.c' language='LANG_C11'>
    <class-decl name='gemmrt_host' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-135'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_minor' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fail' type-id='type-id-136' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='log' type-id='type-id-137' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_plugin' size-in-bits='1408' is-struct='yes' visibility='default' id='type-id-138'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_minor' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-54' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='priority' type-id='type-id-44' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count_devices' type-id='type-id-139' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='describe_device' type-id='type-id-140' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='open_device' type-id='type-id-141' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='close_device' type-id='type-id-142' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='device_features' type-id='type-id-143' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='candidates' type-id='type-id-144' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='create_plan' type-id='type-id-145' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='destroy_plan' type-id='type-id-146' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='execute' type-id='type-id-147' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='alloc' type-id='type-id-148' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='free' type-id='type-id-149' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='copy' type-id='type-id-150' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='fill' type-id='type-id-151' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='stream_create' type-id='type-id-152' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='stream_destroy' type-id='type-id-149' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='stream_wait' type-id='type-id-153' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='timer_create' type-id='type-id-154' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='timer_run' type-id='type-id-155' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='timer_destroy' type-id='type-id-156' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_request' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-157'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='operation' type-id='type-id-50' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='desc' type-id='type-id-29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='options' type-id='type-id-89' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='features' type-id='type-id-49' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_host' type-id='type-id-135' id='type-id-158'/>
    <typedef-decl name='gemmrt_plugin' type-id='type-id-138' id='type-id-159'/>
    <typedef-decl name='gemmrt_plugin_device' type-id='type-id-160' id='type-id-161'/>
    <typedef-decl name='gemmrt_plugin_plan' type-id='type-id-162' id='type-id-163'/>
    <typedef-decl name='gemmrt_plugin_timer' type-id='type-id-164' id='type-id-165'/>
    <typedef-decl name='gemmrt_request' type-id='type-id-157' id='type-id-166'/>
    <qualified-type-def type-id='type-id-158' const='yes' id='type-id-167'/>
    <pointer-type-def type-id='type-id-167' size-in-bits='64' id='type-id-168'/>
    <qualified-type-def type-id='type-id-159' const='yes' id='type-id-169'/>
    <pointer-type-def type-id='type-id-169' size-in-bits='64' id='type-id-170'/>
    <qualified-type-def type-id='type-id-161' const='yes' id='type-id-171'/>
    <pointer-type-def type-id='type-id-171' size-in-bits='64' id='type-id-172'/>
    <qualified-type-def type-id='type-id-163' const='yes' id='type-id-173'/>
    <pointer-type-def type-id='type-id-173' size-in-bits='64' id='type-id-174'/>
    <qualified-type-def type-id='type-id-166' const='yes' id='type-id-175'/>
    <pointer-type-def type-id='type-id-175' size-in-bits='64' id='type-id-176'/>
    <pointer-type-def type-id='type-id-161' size-in-bits='64' id='type-id-177'/>
    <pointer-type-def type-id='type-id-177' size-in-bits='64' id='type-id-178'/>
    <pointer-type-def type-id='type-id-163' size-in-bits='64' id='type-id-179'/>
    <pointer-type-def type-id='type-id-179' size-in-bits='64' id='type-id-180'/>
    <pointer-type-def type-id='type-id-165' size-in-bits='64' id='type-id-181'/>
    <pointer-type-def type-id='type-id-181' size-in-bits='64' id='type-id-182'/>
    <pointer-type-def type-id='type-id-44' size-in-bits='64' id='type-id-183'/>
    <pointer-type-def type-id='type-id-184' size-in-bits='64' id='type-id-143'/>
    <pointer-type-def type-id='type-id-185' size-in-bits='64' id='type-id-147'/>
    <pointer-type-def type-id='type-id-186' size-in-bits='64' id='type-id-145'/>
    <pointer-type-def type-id='type-id-187' size-in-bits='64' id='type-id-144'/>
    <pointer-type-def type-id='type-id-188' size-in-bits='64' id='type-id-152'/>
    <pointer-type-def type-id='type-id-189' size-in-bits='64' id='type-id-154'/>
    <pointer-type-def type-id='type-id-190' size-in-bits='64' id='type-id-153'/>
    <pointer-type-def type-id='type-id-191' size-in-bits='64' id='type-id-148'/>
    <pointer-type-def type-id='type-id-192' size-in-bits='64' id='type-id-151'/>
    <pointer-type-def type-id='type-id-193' size-in-bits='64' id='type-id-150'/>
    <pointer-type-def type-id='type-id-194' size-in-bits='64' id='type-id-155'/>
    <pointer-type-def type-id='type-id-195' size-in-bits='64' id='type-id-139'/>
    <pointer-type-def type-id='type-id-196' size-in-bits='64' id='type-id-136'/>
    <pointer-type-def type-id='type-id-197' size-in-bits='64' id='type-id-140'/>
    <pointer-type-def type-id='type-id-198' size-in-bits='64' id='type-id-141'/>
    <pointer-type-def type-id='type-id-199' size-in-bits='64' id='type-id-137'/>
    <pointer-type-def type-id='type-id-200' size-in-bits='64' id='type-id-142'/>
    <pointer-type-def type-id='type-id-201' size-in-bits='64' id='type-id-149'/>
    <pointer-type-def type-id='type-id-202' size-in-bits='64' id='type-id-146'/>
    <pointer-type-def type-id='type-id-203' size-in-bits='64' id='type-id-156'/>
    <class-decl name='gemmrt_plugin_timer' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-164'/>
    <type-decl name='variadic parameter type' id='type-id-204'/>
    <class-decl name='gemmrt_plugin_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-160'/>
    <class-decl name='gemmrt_plugin_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-162'/>
    <function-decl name='gemmrt_plugin_v1' mangled-name='gemmrt_plugin_v1' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plugin_v1@@GEMMRT_0.1'>
      <parameter type-id='type-id-168'/>
      <return type-id='type-id-170'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-184'>
      <parameter type-id='type-id-172'/>
      <parameter type-id='type-id-50'/>
      <parameter type-id='type-id-12'/>
      <parameter type-id='type-id-60'/>
      <parameter type-id='type-id-60'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-185'>
      <parameter type-id='type-id-174'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-196'>
      <parameter type-id='type-id-21'/>
      <parameter type-id='type-id-54'/>
      <parameter is-variadic='yes'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-186'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-176'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-73'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-180'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-187'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-176'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-73'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-189'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-128'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-182'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-188'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-104'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-191'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-105'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-190'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-192'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-103'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-193'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-29'/>
      <parameter type-id='type-id-62'/>
      <parameter type-id='type-id-102'/>
      <parameter type-id='type-id-68'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-194'>
      <parameter type-id='type-id-181'/>
      <parameter type-id='type-id-131'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-197'>
      <parameter type-id='type-id-44'/>
      <parameter type-id='type-id-59'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-198'>
      <parameter type-id='type-id-44'/>
      <parameter type-id='type-id-178'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-195'>
      <parameter type-id='type-id-183'/>
      <return type-id='type-id-21'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-199'>
      <parameter type-id='type-id-54'/>
      <parameter is-variadic='yes'/>
      <return type-id='type-id-28'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-200'>
      <parameter type-id='type-id-177'/>
      <return type-id='type-id-28'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-201'>
      <parameter type-id='type-id-177'/>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-28'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-202'>
      <parameter type-id='type-id-179'/>
      <return type-id='type-id-28'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-203'>
      <parameter type-id='type-id-181'/>
      <return type-id='type-id-28'/>
    </function-type>
  </abi-instr>
</abi-corpus>
