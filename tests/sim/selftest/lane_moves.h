/* Moves between lanes, by their encodings. `l` is a lane, and the last column is the lane that it
 * reads: -1 if it keeps its old value, -2 if it gets zero. */
#ifndef SIM_SELFTEST_LANE_MOVES_H
#define SIM_SELFTEST_LANE_MOVES_H

/* name, control, row mask, bank mask, bound control, source lane */
#define DPP_MOVES(X)                                                                               \
    X(quad_swap, 0xB1, 15, 15, 0, l ^ 1)                                                           \
    X(row_left, 0x103, 15, 15, 0, l % 16 < 13 ? l + 3 : -1)                                        \
    X(row_right, 0x112, 15, 15, 1, l % 16 >= 2 ? l - 2 : -2)                                       \
    X(row_rotate, 0x124, 15, 15, 0, l % 16 >= 4 ? l - 4 : l + 12)                                  \
    X(wave_left, 0x130, 15, 15, 0, l < 63 ? l + 1 : -1)                                            \
    X(wave_rotate_right, 0x13C, 15, 15, 0, (l + 63) % 64)                                          \
    X(mirror, 0x140, 15, 5, 0, l & 4 ? -1 : l / 16 * 16 + 15 - l % 16)                             \
    X(half_mirror, 0x141, 15, 15, 0, l / 8 * 8 + 7 - l % 8)                                        \
    X(broadcast_15, 0x142, 10, 15, 0, l & 16 ? l / 32 * 32 + 15 : -1)                              \
    X(broadcast_31, 0x143, 12, 15, 0, l >= 32 ? 31 : -1)

/* name, device expression in `value`, source lane */
#define OTHER_MOVES(X)                                                                             \
    X(pull, __builtin_amdgcn_ds_bpermute(4 * (5 * l + 70), value), (5 * l + 70) % 64)              \
    X(push, __builtin_amdgcn_ds_permute(4 * (l + 3), value), (l + 61) % 64)                        \
    X(swizzle_xor, __builtin_amdgcn_ds_swizzle(value, 0x401F), l ^ 16)                             \
    X(swizzle_quad, __builtin_amdgcn_ds_swizzle(value, 0x801B), l ^ 3)                             \
    X(read_lane, __builtin_amdgcn_readlane(value, 37), 37)                                         \
    X(first_active, l > 8 ? __builtin_amdgcn_readfirstlane(value) : 0, l > 8 ? 9 : -2)             \
    X(lane_count, in[__builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0))], l)

enum { OLD_VALUE = 999 };

#endif
