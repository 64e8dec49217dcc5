/* Each function adds one group's cases. */
#ifndef CONFORMANCE_GROUPS_H
#define CONFORMANCE_GROUPS_H

/* cases_device.c */
void add_device_cases(void);

/* cases_shapes.c */
void add_edge_cases(void);
void add_order_cases(void);
void add_depth_cases(void);
void add_16_bit_tile_cases(void);
void add_fp8_tile_cases(void);
void add_offset_cases(void);

/* cases_features.c */
void add_stride_cases(void);
void add_scale_cases(void);
void add_e8m0_scale_cases(void);
void add_epilogue_cases(void);
void add_batch_cases(void);
void add_grouped_cases(void);
void add_weight_cases(void);

/* cases_behaviour.c */
void add_value_cases(void);
void add_determinism_cases(void);
void add_option_cases(void);
void add_stream_cases(void);

/* cases_random.c */
void add_random_cases(void);
void add_linear_random_cases(void);
void add_moe_random_cases(void);

/* cases_quantize.c */
void add_quantize_cases(void);
void add_quantize_control_cases(void);

/* cases_linear.c */
void add_linear_shape_cases(void);
void add_linear_layout_cases(void);
void add_linear_value_cases(void);
void add_linear_bit_cases(void);
void add_linear_call_cases(void);
void add_linear_widened_cases(void);
void add_linear_mxfp4_cases(void);
void add_linear_int4_cases(void);
void add_linear_mxfp4_prefill_cases(void);
void add_linear_int4_prefill_cases(void);

/* cases_moe.c */
void add_moe_shape_cases(void);
void add_moe_routing_cases(void);
void add_moe_widened_cases(void);
void add_moe_16_bit_cases(void);
void add_moe_mxfp4_cases(void);
void add_moe_int4_cases(void);
void add_moe_value_cases(void);
void add_moe_layout_cases(void);
void add_moe_call_cases(void);

#endif
