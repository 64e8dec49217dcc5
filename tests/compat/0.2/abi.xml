<abi-corpus version='2.1' soname='libgemmrt_with_types.so'>
  <elf-function-symbols>
    <elf-symbol name='gemmrt_alloc' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_convert' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_copy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_conversion' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_device' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_plugin' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_describe_weights' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_device_facts' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_device_features' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_dtype_bits' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_dtype_name' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_dtype_size' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_linear' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_moe' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_execute_quantize' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_feature_name' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_fill' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_free' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm_candidates' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_gemm_features' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_get_device' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_last_error' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_linear' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_linear_candidates' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_linear_features' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_matrix_bytes' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_moe' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_moe_candidates' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_moe_features' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_choice' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_destroy' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_gemm' version='GEMMRT_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_linear' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gemmrt_plan_moe' version='GEMMRT_0.2' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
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
  <abi-instr address-size='64' path='../../core/error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='type-id-1'/>
    <enum-decl name='gemmrt_status' id='type-id-2'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_OK' value='0'/>
      <enumerator name='GEMMRT_INVALID' value='1'/>
      <enumerator name='GEMMRT_UNSUPPORTED' value='2'/>
      <enumerator name='GEMMRT_UNAVAILABLE' value='3'/>
      <enumerator name='GEMMRT_OUT_OF_MEMORY' value='4'/>
      <enumerator name='GEMMRT_DEVICE_FAULT' value='5'/>
    </enum-decl>
    <typedef-decl name='gemmrt_status' type-id='type-id-2' id='type-id-4'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='type-id-3'/>
    <qualified-type-def type-id='type-id-1' const='yes' id='type-id-5'/>
    <pointer-type-def type-id='type-id-5' size-in-bits='64' id='type-id-6'/>
    <function-decl name='gemmrt_last_error' mangled-name='gemmrt_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_last_error@@GEMMRT_0.1'>
      <return type-id='type-id-6'/>
    </function-decl>
    <function-decl name='gemmrt_status_name' mangled-name='gemmrt_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_status_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-4'/>
      <return type-id='type-id-6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/operations/layout.c' language='LANG_C11'>
    <enum-decl name='gemmrt_dtype' id='type-id-7'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_DTYPE_NONE' value='0'/>
      <enumerator name='GEMMRT_F32' value='1'/>
      <enumerator name='GEMMRT_F16' value='2'/>
      <enumerator name='GEMMRT_BF16' value='3'/>
      <enumerator name='GEMMRT_F8_E4M3FN' value='4'/>
      <enumerator name='GEMMRT_F8_E4M3FNUZ' value='5'/>
      <enumerator name='GEMMRT_E8M0' value='6'/>
      <enumerator name='GEMMRT_F4_E2M1' value='7'/>
      <enumerator name='GEMMRT_INT4' value='8'/>
      <enumerator name='GEMMRT_I32' value='9'/>
      <enumerator name='GEMMRT_I64' value='10'/>
    </enum-decl>
    <enum-decl name='gemmrt_packing' id='type-id-8'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_STRIDED' value='0'/>
      <enumerator name='GEMMRT_SHUFFLED' value='1'/>
    </enum-decl>
    <type-decl name='long int' size-in-bits='64' id='type-id-9'/>
    <class-decl name='gemmrt_matrix' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-10'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='packing' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='stride_row' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stride_col' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride_batch' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_scale' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-14'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='block_mn' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='block_k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride_mn' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='stride_k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='stride_batch' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='type-id-9' id='type-id-16'/>
    <typedef-decl name='__uint32_t' type-id='type-id-17' id='type-id-18'/>
    <typedef-decl name='gemmrt_dtype' type-id='type-id-7' id='type-id-11'/>
    <typedef-decl name='gemmrt_matrix' type-id='type-id-10' id='type-id-19'/>
    <typedef-decl name='gemmrt_packing' type-id='type-id-8' id='type-id-12'/>
    <typedef-decl name='gemmrt_scale' type-id='type-id-14' id='type-id-20'/>
    <typedef-decl name='int64_t' type-id='type-id-16' id='type-id-13'/>
    <typedef-decl name='size_t' type-id='type-id-21' id='type-id-22'/>
    <typedef-decl name='uint32_t' type-id='type-id-18' id='type-id-15'/>
    <type-decl name='unsigned int' size-in-bits='32' id='type-id-17'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='type-id-21'/>
    <qualified-type-def type-id='type-id-19' const='yes' id='type-id-23'/>
    <pointer-type-def type-id='type-id-23' size-in-bits='64' id='type-id-24'/>
    <qualified-type-def type-id='type-id-20' const='yes' id='type-id-25'/>
    <pointer-type-def type-id='type-id-25' size-in-bits='64' id='type-id-26'/>
    <function-decl name='gemmrt_matrix_bytes' mangled-name='gemmrt_matrix_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_matrix_bytes@@GEMMRT_0.1'>
      <parameter type-id='type-id-24'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-13'/>
    </function-decl>
    <function-decl name='gemmrt_scale_bytes' mangled-name='gemmrt_scale_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_scale_bytes@@GEMMRT_0.1'>
      <parameter type-id='type-id-26'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <return type-id='type-id-13'/>
    </function-decl>
    <function-decl name='gemmrt_dtype_bits' mangled-name='gemmrt_dtype_bits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_dtype_bits@@GEMMRT_0.2'>
      <parameter type-id='type-id-11'/>
      <return type-id='type-id-22'/>
    </function-decl>
    <function-decl name='gemmrt_dtype_size' mangled-name='gemmrt_dtype_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_dtype_size@@GEMMRT_0.1'>
      <parameter type-id='type-id-11'/>
      <return type-id='type-id-22'/>
    </function-decl>
    <function-decl name='gemmrt_dtype_name' mangled-name='gemmrt_dtype_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_dtype_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-11'/>
      <return type-id='type-id-6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/operations/problem_features.c' language='LANG_C11'>
    <typedef-decl name='__uint64_t' type-id='type-id-21' id='type-id-27'/>
    <typedef-decl name='gemmrt_features' type-id='type-id-28' id='type-id-29'/>
    <typedef-decl name='uint64_t' type-id='type-id-27' id='type-id-28'/>
    <function-decl name='gemmrt_feature_name' mangled-name='gemmrt_feature_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_feature_name@@GEMMRT_0.1'>
      <parameter type-id='type-id-29'/>
      <return type-id='type-id-6'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/planning/entry_points.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='type-id-30'/>
    <enum-decl name='gemmrt_activation' id='type-id-31'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_SILU' value='0'/>
      <enumerator name='GEMMRT_SILU_THEN_LIMIT' value='1'/>
      <enumerator name='GEMMRT_GELU' value='2'/>
      <enumerator name='GEMMRT_GELU_TANH' value='3'/>
      <enumerator name='GEMMRT_SITU' value='4'/>
    </enum-decl>
    <enum-decl name='gemmrt_search' id='type-id-32'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_SEARCH_BEST' value='0'/>
      <enumerator name='GEMMRT_SEARCH_KERNELS' value='1'/>
      <enumerator name='GEMMRT_SEARCH_ALL' value='2'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='type-id-33'/>
    <type-decl name='int' size-in-bits='32' id='type-id-34'/>
    <class-decl name='gemmrt_candidate' size-in-bits='320' is-struct='yes' visibility='default' id='type-id-35'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kernel' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='note' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='workspace_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='estimated_microseconds' type-id='type-id-30' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_gemm_args' size-in-bits='896' is-struct='yes' visibility='default' id='type-id-36'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='alpha' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='beta' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='a' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='b' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='c' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='d' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='bias' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='a_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='b_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='group_starts' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='group_rows' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='workspace' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='workspace_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='stream' type-id='type-id-39' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_gemm_desc' size-in-bits='2432' is-struct='yes' visibility='default' id='type-id-40'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='m' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='batch' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='a' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='b' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='c' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='d' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='bias' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='a_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='b_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='expected_group_rows' type-id='type-id-13' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_linear_args' size-in-bits='768' is-struct='yes' visibility='default' id='type-id-41'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='x' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='weight' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='y' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='bias' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='weight_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='x_scale' type-id='type-id-42' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='next_weights' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='next_weight_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='workspace' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='workspace_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='stream' type-id='type-id-39' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_linear_desc' size-in-bits='1792' is-struct='yes' visibility='default' id='type-id-43'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='m' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='n' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='x' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='weight' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='y' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='bias' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='weight_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='x_block_k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='max' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1760'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_moe_args' size-in-bits='1024' is-struct='yes' visibility='default' id='type-id-44'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='x' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='w13' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='w2' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='w13_bias' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='w2_bias' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='topk_ids' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='topk_weights' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='y' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='x_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='w13_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='w2_scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='expert_map' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='workspace' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='workspace_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='stream' type-id='type-id-39' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_moe_desc' size-in-bits='3840' is-struct='yes' visibility='default' id='type-id-45'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tokens' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='hidden' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='intermediate' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='experts' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='top_k' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='mapped_experts' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='x' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='w13' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='w2' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='w13_bias' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='w2_bias' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='topk_ids' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='topk_weights' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='y' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2496'>
        <var-decl name='x_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2880'>
        <var-decl name='w13_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3264'>
        <var-decl name='w2_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3648'>
        <var-decl name='activation' type-id='type-id-46' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3680'>
        <var-decl name='alpha' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3712'>
        <var-decl name='beta' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3744'>
        <var-decl name='limit' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='max' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3808'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_plan_options' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-47'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='workspace_limit' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='alignment' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='compute_units' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernel' type-id='type-id-6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_quantize_args' size-in-bits='576' is-struct='yes' visibility='default' id='type-id-49'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='in' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='out' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='scale' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='group_starts' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='group_rows' type-id='type-id-38' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='workspace' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='workspace_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stream' type-id='type-id-39' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_quantize_desc' size-in-bits='1216' is-struct='yes' visibility='default' id='type-id-50'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cols' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='batch' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='in' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='out' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='max' type-id='type-id-33' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1184'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='type-id-34' id='type-id-51'/>
    <typedef-decl name='gemmrt_activation' type-id='type-id-31' id='type-id-46'/>
    <typedef-decl name='gemmrt_candidate' type-id='type-id-35' id='type-id-52'/>
    <typedef-decl name='gemmrt_candidate_fn' type-id='type-id-53' id='type-id-54'/>
    <typedef-decl name='gemmrt_device' type-id='type-id-55' id='type-id-56'/>
    <typedef-decl name='gemmrt_gemm_args' type-id='type-id-36' id='type-id-57'/>
    <typedef-decl name='gemmrt_gemm_desc' type-id='type-id-40' id='type-id-58'/>
    <typedef-decl name='gemmrt_linear_args' type-id='type-id-41' id='type-id-59'/>
    <typedef-decl name='gemmrt_linear_desc' type-id='type-id-43' id='type-id-60'/>
    <typedef-decl name='gemmrt_moe_args' type-id='type-id-44' id='type-id-61'/>
    <typedef-decl name='gemmrt_moe_desc' type-id='type-id-45' id='type-id-62'/>
    <typedef-decl name='gemmrt_plan' type-id='type-id-63' id='type-id-64'/>
    <typedef-decl name='gemmrt_plan_options' type-id='type-id-47' id='type-id-65'/>
    <typedef-decl name='gemmrt_quantize_args' type-id='type-id-49' id='type-id-66'/>
    <typedef-decl name='gemmrt_quantize_desc' type-id='type-id-50' id='type-id-67'/>
    <typedef-decl name='gemmrt_search' type-id='type-id-32' id='type-id-68'/>
    <typedef-decl name='gemmrt_stream' type-id='type-id-37' id='type-id-39'/>
    <typedef-decl name='int32_t' type-id='type-id-51' id='type-id-48'/>
    <qualified-type-def type-id='type-id-33' const='yes' id='type-id-69'/>
    <pointer-type-def type-id='type-id-69' size-in-bits='64' id='type-id-42'/>
    <qualified-type-def type-id='type-id-52' const='yes' id='type-id-70'/>
    <pointer-type-def type-id='type-id-70' size-in-bits='64' id='type-id-71'/>
    <qualified-type-def type-id='type-id-57' const='yes' id='type-id-72'/>
    <pointer-type-def type-id='type-id-72' size-in-bits='64' id='type-id-73'/>
    <qualified-type-def type-id='type-id-58' const='yes' id='type-id-74'/>
    <pointer-type-def type-id='type-id-74' size-in-bits='64' id='type-id-75'/>
    <qualified-type-def type-id='type-id-59' const='yes' id='type-id-76'/>
    <pointer-type-def type-id='type-id-76' size-in-bits='64' id='type-id-77'/>
    <qualified-type-def type-id='type-id-60' const='yes' id='type-id-78'/>
    <pointer-type-def type-id='type-id-78' size-in-bits='64' id='type-id-79'/>
    <qualified-type-def type-id='type-id-61' const='yes' id='type-id-80'/>
    <pointer-type-def type-id='type-id-80' size-in-bits='64' id='type-id-81'/>
    <qualified-type-def type-id='type-id-62' const='yes' id='type-id-82'/>
    <pointer-type-def type-id='type-id-82' size-in-bits='64' id='type-id-83'/>
    <qualified-type-def type-id='type-id-64' const='yes' id='type-id-84'/>
    <pointer-type-def type-id='type-id-84' size-in-bits='64' id='type-id-85'/>
    <qualified-type-def type-id='type-id-65' const='yes' id='type-id-86'/>
    <pointer-type-def type-id='type-id-86' size-in-bits='64' id='type-id-87'/>
    <qualified-type-def type-id='type-id-66' const='yes' id='type-id-88'/>
    <pointer-type-def type-id='type-id-88' size-in-bits='64' id='type-id-89'/>
    <qualified-type-def type-id='type-id-67' const='yes' id='type-id-90'/>
    <pointer-type-def type-id='type-id-90' size-in-bits='64' id='type-id-91'/>
    <qualified-type-def type-id='type-id-48' const='yes' id='type-id-92'/>
    <pointer-type-def type-id='type-id-92' size-in-bits='64' id='type-id-38'/>
    <pointer-type-def type-id='type-id-56' size-in-bits='64' id='type-id-93'/>
    <pointer-type-def type-id='type-id-29' size-in-bits='64' id='type-id-94'/>
    <pointer-type-def type-id='type-id-64' size-in-bits='64' id='type-id-95'/>
    <pointer-type-def type-id='type-id-95' size-in-bits='64' id='type-id-96'/>
    <pointer-type-def type-id='type-id-97' size-in-bits='64' id='type-id-53'/>
    <pointer-type-def type-id='type-id-98' size-in-bits='64' id='type-id-37'/>
    <class-decl name='gemmrt_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-55'/>
    <type-decl name='void' id='type-id-98'/>
    <function-decl name='gemmrt_plan_choice' mangled-name='gemmrt_plan_choice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_choice@@GEMMRT_0.1'>
      <parameter type-id='type-id-85'/>
      <return type-id='type-id-71'/>
    </function-decl>
    <function-decl name='gemmrt_plan_destroy' mangled-name='gemmrt_plan_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-95'/>
      <return type-id='type-id-98'/>
    </function-decl>
    <function-decl name='gemmrt_execute_gemm' mangled-name='gemmrt_execute_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-73'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_gemm' mangled-name='gemmrt_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-73'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_gemm_candidates' mangled-name='gemmrt_gemm_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm_candidates@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-68'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_gemm_features' mangled-name='gemmrt_gemm_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_gemm_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_plan_gemm' mangled-name='gemmrt_plan_gemm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_gemm@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-75'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-96'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_execute_quantize' mangled-name='gemmrt_execute_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-89'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_plan_quantize' mangled-name='gemmrt_plan_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-96'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_quantize' mangled-name='gemmrt_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-89'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_quantize_candidates' mangled-name='gemmrt_quantize_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize_candidates@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-68'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_quantize_features' mangled-name='gemmrt_quantize_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_quantize_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-91'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_execute_linear' mangled-name='gemmrt_execute_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_linear@@GEMMRT_0.2'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-77'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_linear' mangled-name='gemmrt_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_linear@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-77'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_linear_candidates' mangled-name='gemmrt_linear_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_linear_candidates@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-68'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_linear_features' mangled-name='gemmrt_linear_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_linear_features@@GEMMRT_0.2'>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_plan_linear' mangled-name='gemmrt_plan_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_linear@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-79'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-96'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_execute_moe' mangled-name='gemmrt_execute_moe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_execute_moe@@GEMMRT_0.2'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-81'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_moe' mangled-name='gemmrt_moe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_moe@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-83'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-81'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_moe_candidates' mangled-name='gemmrt_moe_candidates' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_moe_candidates@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-83'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-68'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_moe_features' mangled-name='gemmrt_moe_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_moe_features@@GEMMRT_0.2'>
      <parameter type-id='type-id-83'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_plan_moe' mangled-name='gemmrt_plan_moe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plan_moe@@GEMMRT_0.2'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-83'/>
      <parameter type-id='type-id-87'/>
      <parameter type-id='type-id-96'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <class-decl name='gemmrt_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-63'/>
    <function-type size-in-bits='64' id='type-id-97'>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-71'/>
      <return type-id='type-id-98'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/runtime/device.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='1024' id='type-id-99'>
      <subrange length='128' type-id='type-id-21' id='type-id-100'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='256' id='type-id-101'>
      <subrange length='32' type-id='type-id-21' id='type-id-102'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='type-id-1' size-in-bits='512' id='type-id-103'>
      <subrange length='64' type-id='type-id-21' id='type-id-104'/>
    </array-type-def>
    <enum-decl name='gemmrt_operation' id='type-id-105'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_OP_GEMM' value='1'/>
      <enumerator name='GEMMRT_OP_QUANTIZE' value='2'/>
      <enumerator name='GEMMRT_OP_LINEAR' value='3'/>
      <enumerator name='GEMMRT_OP_MOE' value='4'/>
    </enum-decl>
    <enum-decl name='gemmrt_platform' id='type-id-106'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_PLATFORM_HOST' value='1'/>
      <enumerator name='GEMMRT_PLATFORM_CUDA' value='2'/>
      <enumerator name='GEMMRT_PLATFORM_ROCM' value='10'/>
    </enum-decl>
    <class-decl name='gemmrt_device_info' size-in-bits='2368' is-struct='yes' visibility='default' id='type-id-107'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='type-id-103' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='name' type-id='type-id-99' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='architecture' type-id='type-id-101' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='platform' type-id='type-id-108' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1888'>
        <var-decl name='ordinal' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='compute_units' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1952'>
        <var-decl name='native_fp8' type-id='type-id-11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='preferred_packing' type-id='type-id-12' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2016'>
        <var-decl name='shared_memory_bytes' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='memory_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='peak_f16_tflops' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='peak_fp8_tflops' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='peak_gb_per_second' type-id='type-id-30' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='last_cache_bytes' type-id='type-id-28' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_device_info' type-id='type-id-107' id='type-id-109'/>
    <typedef-decl name='gemmrt_operation' type-id='type-id-105' id='type-id-110'/>
    <typedef-decl name='gemmrt_platform' type-id='type-id-106' id='type-id-108'/>
    <typedef-decl name='gemmrt_runtime' type-id='type-id-111' id='type-id-112'/>
    <qualified-type-def type-id='type-id-56' const='yes' id='type-id-113'/>
    <pointer-type-def type-id='type-id-113' size-in-bits='64' id='type-id-114'/>
    <qualified-type-def type-id='type-id-109' const='yes' id='type-id-115'/>
    <pointer-type-def type-id='type-id-115' size-in-bits='64' id='type-id-116'/>
    <pointer-type-def type-id='type-id-93' size-in-bits='64' id='type-id-117'/>
    <pointer-type-def type-id='type-id-109' size-in-bits='64' id='type-id-118'/>
    <pointer-type-def type-id='type-id-112' size-in-bits='64' id='type-id-119'/>
    <function-decl name='gemmrt_describe_device' mangled-name='gemmrt_describe_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_device@@GEMMRT_0.1'>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-6'/>
      <parameter type-id='type-id-118'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_get_device' mangled-name='gemmrt_get_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_get_device@@GEMMRT_0.1'>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-6'/>
      <parameter type-id='type-id-117'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_device_facts' mangled-name='gemmrt_device_facts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_device_facts@@GEMMRT_0.1'>
      <parameter type-id='type-id-114'/>
      <return type-id='type-id-116'/>
    </function-decl>
    <function-decl name='gemmrt_device_features' mangled-name='gemmrt_device_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_device_features@@GEMMRT_0.1'>
      <parameter type-id='type-id-114'/>
      <parameter type-id='type-id-110'/>
      <parameter type-id='type-id-11'/>
      <parameter type-id='type-id-94'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <class-decl name='gemmrt_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-111'/>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/runtime/memory.c' language='LANG_C11'>
    <enum-decl name='gemmrt_copy_kind' id='type-id-120'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_HOST_TO_DEVICE' value='1'/>
      <enumerator name='GEMMRT_DEVICE_TO_HOST' value='2'/>
      <enumerator name='GEMMRT_DEVICE_TO_DEVICE' value='3'/>
    </enum-decl>
    <typedef-decl name='__uint8_t' type-id='type-id-121' id='type-id-122'/>
    <typedef-decl name='gemmrt_copy_kind' type-id='type-id-120' id='type-id-123'/>
    <typedef-decl name='uint8_t' type-id='type-id-122' id='type-id-124'/>
    <type-decl name='unsigned char' size-in-bits='8' id='type-id-121'/>
    <pointer-type-def type-id='type-id-39' size-in-bits='64' id='type-id-125'/>
    <pointer-type-def type-id='type-id-37' size-in-bits='64' id='type-id-126'/>
    <function-decl name='gemmrt_alloc' mangled-name='gemmrt_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_alloc@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-126'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_free' mangled-name='gemmrt_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_free@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-98'/>
    </function-decl>
    <function-decl name='gemmrt_copy' mangled-name='gemmrt_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_copy@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-123'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_fill' mangled-name='gemmrt_fill' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_fill@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-124'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_stream_create' mangled-name='gemmrt_stream_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-125'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_stream_destroy' mangled-name='gemmrt_stream_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-98'/>
    </function-decl>
    <function-decl name='gemmrt_stream_wait' mangled-name='gemmrt_stream_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_stream_wait@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/runtime/runtime.c' language='LANG_C11'>
    <enum-decl name='gemmrt_plugin_state' id='type-id-127'>
      <underlying-type type-id='type-id-3'/>
      <enumerator name='GEMMRT_PLUGIN_READY' value='0'/>
      <enumerator name='GEMMRT_PLUGIN_NO_DEVICE' value='1'/>
      <enumerator name='GEMMRT_PLUGIN_REJECTED' value='2'/>
    </enum-decl>
    <class-decl name='gemmrt_plugin_info' size-in-bits='384' is-struct='yes' visibility='default' id='type-id-128'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='state' type-id='type-id-129' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='path' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reason' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='abi_major' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='abi_minor' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_count' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_runtime_options' size-in-bits='128' is-struct='yes' visibility='default' id='type-id-130'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plugin_path' type-id='type-id-6' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_plugin_info' type-id='type-id-128' id='type-id-131'/>
    <typedef-decl name='gemmrt_plugin_state' type-id='type-id-127' id='type-id-129'/>
    <typedef-decl name='gemmrt_runtime_options' type-id='type-id-130' id='type-id-132'/>
    <qualified-type-def type-id='type-id-112' const='yes' id='type-id-133'/>
    <pointer-type-def type-id='type-id-133' size-in-bits='64' id='type-id-134'/>
    <qualified-type-def type-id='type-id-132' const='yes' id='type-id-135'/>
    <pointer-type-def type-id='type-id-135' size-in-bits='64' id='type-id-136'/>
    <pointer-type-def type-id='type-id-131' size-in-bits='64' id='type-id-137'/>
    <pointer-type-def type-id='type-id-119' size-in-bits='64' id='type-id-138'/>
    <function-decl name='gemmrt_version' mangled-name='gemmrt_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_version@@GEMMRT_0.1'>
      <return type-id='type-id-6'/>
    </function-decl>
    <function-decl name='gemmrt_runtime_create' mangled-name='gemmrt_runtime_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_runtime_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-136'/>
      <parameter type-id='type-id-138'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_runtime_destroy' mangled-name='gemmrt_runtime_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_runtime_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-119'/>
      <return type-id='type-id-98'/>
    </function-decl>
    <function-decl name='gemmrt_plugin_count' mangled-name='gemmrt_plugin_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plugin_count@@GEMMRT_0.1'>
      <parameter type-id='type-id-134'/>
      <return type-id='type-id-48'/>
    </function-decl>
    <function-decl name='gemmrt_describe_plugin' mangled-name='gemmrt_describe_plugin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_plugin@@GEMMRT_0.1'>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-48'/>
      <parameter type-id='type-id-137'/>
      <return type-id='type-id-4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/runtime/timer.c' language='LANG_C11'>
    <typedef-decl name='gemmrt_enqueue_fn' type-id='type-id-139' id='type-id-140'/>
    <typedef-decl name='gemmrt_timer' type-id='type-id-141' id='type-id-142'/>
    <pointer-type-def type-id='type-id-30' size-in-bits='64' id='type-id-143'/>
    <pointer-type-def type-id='type-id-142' size-in-bits='64' id='type-id-144'/>
    <pointer-type-def type-id='type-id-144' size-in-bits='64' id='type-id-145'/>
    <pointer-type-def type-id='type-id-146' size-in-bits='64' id='type-id-139'/>
    <class-decl name='gemmrt_timer' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-141'/>
    <function-decl name='gemmrt_timer_create' mangled-name='gemmrt_timer_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_create@@GEMMRT_0.1'>
      <parameter type-id='type-id-93'/>
      <parameter type-id='type-id-140'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-145'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_timer_run' mangled-name='gemmrt_timer_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_run@@GEMMRT_0.1'>
      <parameter type-id='type-id-144'/>
      <parameter type-id='type-id-143'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_timer_destroy' mangled-name='gemmrt_timer_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_timer_destroy@@GEMMRT_0.1'>
      <parameter type-id='type-id-144'/>
      <return type-id='type-id-98'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-146'>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/tuning/save.c' language='LANG_C11'>
    <function-decl name='gemmrt_tuning_save' mangled-name='gemmrt_tuning_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_tuning_save@@GEMMRT_0.1'>
      <parameter type-id='type-id-85'/>
      <parameter type-id='type-id-30'/>
      <parameter type-id='type-id-6'/>
      <return type-id='type-id-4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/tuning/tuning.c' language='LANG_C11'>
    <function-decl name='gemmrt_tuning_load' mangled-name='gemmrt_tuning_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_tuning_load@@GEMMRT_0.1'>
      <parameter type-id='type-id-119'/>
      <parameter type-id='type-id-6'/>
      <return type-id='type-id-4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../core/weights/convert.c' language='LANG_C11'>
    <class-decl name='gemmrt_convert_desc' size-in-bits='1536' is-struct='yes' visibility='default' id='type-id-147'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cols' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='batch' type-id='type-id-13' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='in' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='out' type-id='type-id-19' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='in_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='out_scale' type-id='type-id-20' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_convert_desc' type-id='type-id-147' id='type-id-148'/>
    <qualified-type-def type-id='type-id-148' const='yes' id='type-id-149'/>
    <pointer-type-def type-id='type-id-149' size-in-bits='64' id='type-id-150'/>
    <pointer-type-def type-id='type-id-148' size-in-bits='64' id='type-id-151'/>
    <pointer-type-def type-id='type-id-13' size-in-bits='64' id='type-id-152'/>
    <function-decl name='gemmrt_convert' mangled-name='gemmrt_convert' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_convert@@GEMMRT_0.1'>
      <parameter type-id='type-id-150'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-152'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_describe_conversion' mangled-name='gemmrt_describe_conversion' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_conversion@@GEMMRT_0.2'>
      <parameter type-id='type-id-114'/>
      <parameter type-id='type-id-151'/>
      <return type-id='type-id-4'/>
    </function-decl>
    <function-decl name='gemmrt_describe_weights' mangled-name='gemmrt_describe_weights' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_describe_weights@@GEMMRT_0.1'>
      <parameter type-id='type-id-114'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-13'/>
      <parameter type-id='type-id-11'/>
      <parameter type-id='type-id-151'/>
      <return type-id='type-id-4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='../../examples/plugin/minimal.c' language='LANG_C11'>
    <class-decl name='gemmrt_host' size-in-bits='192' is-struct='yes' visibility='default' id='type-id-153'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_minor' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fail' type-id='type-id-154' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='log' type-id='type-id-155' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_plugin' size-in-bits='1408' is-struct='yes' visibility='default' id='type-id-156'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='abi_minor' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='type-id-6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='priority' type-id='type-id-48' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count_devices' type-id='type-id-157' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='describe_device' type-id='type-id-158' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='open_device' type-id='type-id-159' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='close_device' type-id='type-id-160' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='device_features' type-id='type-id-161' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='candidates' type-id='type-id-162' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='create_plan' type-id='type-id-163' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='destroy_plan' type-id='type-id-164' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='execute' type-id='type-id-165' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='alloc' type-id='type-id-166' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='free' type-id='type-id-167' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='copy' type-id='type-id-168' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='fill' type-id='type-id-169' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='stream_create' type-id='type-id-170' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='stream_destroy' type-id='type-id-167' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='stream_wait' type-id='type-id-171' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='timer_create' type-id='type-id-172' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='timer_run' type-id='type-id-173' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='timer_destroy' type-id='type-id-174' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gemmrt_request' size-in-bits='256' is-struct='yes' visibility='default' id='type-id-175'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='type-id-15' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='operation' type-id='type-id-110' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='desc' type-id='type-id-37' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='options' type-id='type-id-87' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='features' type-id='type-id-29' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gemmrt_host' type-id='type-id-153' id='type-id-176'/>
    <typedef-decl name='gemmrt_plugin' type-id='type-id-156' id='type-id-177'/>
    <typedef-decl name='gemmrt_plugin_device' type-id='type-id-178' id='type-id-179'/>
    <typedef-decl name='gemmrt_plugin_plan' type-id='type-id-180' id='type-id-181'/>
    <typedef-decl name='gemmrt_plugin_timer' type-id='type-id-182' id='type-id-183'/>
    <typedef-decl name='gemmrt_request' type-id='type-id-175' id='type-id-184'/>
    <qualified-type-def type-id='type-id-176' const='yes' id='type-id-185'/>
    <pointer-type-def type-id='type-id-185' size-in-bits='64' id='type-id-186'/>
    <qualified-type-def type-id='type-id-177' const='yes' id='type-id-187'/>
    <pointer-type-def type-id='type-id-187' size-in-bits='64' id='type-id-188'/>
    <qualified-type-def type-id='type-id-179' const='yes' id='type-id-189'/>
    <pointer-type-def type-id='type-id-189' size-in-bits='64' id='type-id-190'/>
    <qualified-type-def type-id='type-id-181' const='yes' id='type-id-191'/>
    <pointer-type-def type-id='type-id-191' size-in-bits='64' id='type-id-192'/>
    <qualified-type-def type-id='type-id-184' const='yes' id='type-id-193'/>
    <pointer-type-def type-id='type-id-193' size-in-bits='64' id='type-id-194'/>
    <pointer-type-def type-id='type-id-179' size-in-bits='64' id='type-id-195'/>
    <pointer-type-def type-id='type-id-195' size-in-bits='64' id='type-id-196'/>
    <pointer-type-def type-id='type-id-181' size-in-bits='64' id='type-id-197'/>
    <pointer-type-def type-id='type-id-197' size-in-bits='64' id='type-id-198'/>
    <pointer-type-def type-id='type-id-183' size-in-bits='64' id='type-id-199'/>
    <pointer-type-def type-id='type-id-199' size-in-bits='64' id='type-id-200'/>
    <pointer-type-def type-id='type-id-48' size-in-bits='64' id='type-id-201'/>
    <pointer-type-def type-id='type-id-202' size-in-bits='64' id='type-id-161'/>
    <pointer-type-def type-id='type-id-203' size-in-bits='64' id='type-id-165'/>
    <pointer-type-def type-id='type-id-204' size-in-bits='64' id='type-id-163'/>
    <pointer-type-def type-id='type-id-205' size-in-bits='64' id='type-id-162'/>
    <pointer-type-def type-id='type-id-206' size-in-bits='64' id='type-id-170'/>
    <pointer-type-def type-id='type-id-207' size-in-bits='64' id='type-id-172'/>
    <pointer-type-def type-id='type-id-208' size-in-bits='64' id='type-id-171'/>
    <pointer-type-def type-id='type-id-209' size-in-bits='64' id='type-id-166'/>
    <pointer-type-def type-id='type-id-210' size-in-bits='64' id='type-id-169'/>
    <pointer-type-def type-id='type-id-211' size-in-bits='64' id='type-id-168'/>
    <pointer-type-def type-id='type-id-212' size-in-bits='64' id='type-id-173'/>
    <pointer-type-def type-id='type-id-213' size-in-bits='64' id='type-id-157'/>
    <pointer-type-def type-id='type-id-214' size-in-bits='64' id='type-id-154'/>
    <pointer-type-def type-id='type-id-215' size-in-bits='64' id='type-id-158'/>
    <pointer-type-def type-id='type-id-216' size-in-bits='64' id='type-id-159'/>
    <pointer-type-def type-id='type-id-217' size-in-bits='64' id='type-id-155'/>
    <pointer-type-def type-id='type-id-218' size-in-bits='64' id='type-id-160'/>
    <pointer-type-def type-id='type-id-219' size-in-bits='64' id='type-id-167'/>
    <pointer-type-def type-id='type-id-220' size-in-bits='64' id='type-id-164'/>
    <pointer-type-def type-id='type-id-221' size-in-bits='64' id='type-id-174'/>
    <class-decl name='gemmrt_plugin_timer' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-182'/>
    <type-decl name='variadic parameter type' id='type-id-222'/>
    <class-decl name='gemmrt_plugin_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-178'/>
    <class-decl name='gemmrt_plugin_plan' is-struct='yes' visibility='default' is-declaration-only='yes' id='type-id-180'/>
    <function-decl name='gemmrt_plugin_v1' mangled-name='gemmrt_plugin_v1' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gemmrt_plugin_v1@@GEMMRT_0.1'>
      <parameter type-id='type-id-186'/>
      <return type-id='type-id-188'/>
    </function-decl>
    <function-type size-in-bits='64' id='type-id-202'>
      <parameter type-id='type-id-190'/>
      <parameter type-id='type-id-110'/>
      <parameter type-id='type-id-11'/>
      <parameter type-id='type-id-94'/>
      <parameter type-id='type-id-94'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-203'>
      <parameter type-id='type-id-192'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-214'>
      <parameter type-id='type-id-4'/>
      <parameter type-id='type-id-6'/>
      <parameter is-variadic='yes'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-204'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-194'/>
      <parameter type-id='type-id-6'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-198'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-205'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-194'/>
      <parameter type-id='type-id-68'/>
      <parameter type-id='type-id-54'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-207'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-140'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-200'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-206'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-125'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-209'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-126'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-208'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-210'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-124'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-211'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-37'/>
      <parameter type-id='type-id-22'/>
      <parameter type-id='type-id-123'/>
      <parameter type-id='type-id-39'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-212'>
      <parameter type-id='type-id-199'/>
      <parameter type-id='type-id-143'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-215'>
      <parameter type-id='type-id-48'/>
      <parameter type-id='type-id-118'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-216'>
      <parameter type-id='type-id-48'/>
      <parameter type-id='type-id-196'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-213'>
      <parameter type-id='type-id-201'/>
      <return type-id='type-id-4'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-217'>
      <parameter type-id='type-id-6'/>
      <parameter is-variadic='yes'/>
      <return type-id='type-id-98'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-218'>
      <parameter type-id='type-id-195'/>
      <return type-id='type-id-98'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-219'>
      <parameter type-id='type-id-195'/>
      <parameter type-id='type-id-37'/>
      <return type-id='type-id-98'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-220'>
      <parameter type-id='type-id-197'/>
      <return type-id='type-id-98'/>
    </function-type>
    <function-type size-in-bits='64' id='type-id-221'>
      <parameter type-id='type-id-199'/>
      <return type-id='type-id-98'/>
    </function-type>
  </abi-instr>
</abi-corpus>
