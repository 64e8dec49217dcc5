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

/* cases_quantize.c */
void add_quantize_cases(void);

#endif
