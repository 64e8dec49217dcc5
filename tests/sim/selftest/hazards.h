/* Pairs of instructions that need wait states between them: X(name, states, first, second). */
#ifndef SIM_SELFTEST_HAZARDS_H
#define SIM_SELFTEST_HAZARDS_H

#define SMALL_MFMA(d, a, c) "v_mfma_f32_16x16x32_fp8_fp8 " d ", " a ", v[2:3], " c "\n"
#define SUMS SMALL_MFMA("v[4:7]", "v[0:1]", "v[8:11]")
#define MOVE(to, from) "v_mov_b32 " to ", " from "\n"

#define HAZARDS(X)                                                                                 \
    X(mfma_read, 7, SUMS, MOVE("v0", "v5"))                                                        \
    X(mfma_stored, 7, SUMS, "ds_write_b32 v0, v7\n")                                               \
    X(mfma_overwritten, 7, SUMS, MOVE("v4", "0"))                                                  \
    X(mfma_c_overwritten, 3, SUMS, MOVE("v9", "0"))                                                \
    X(mfma_as_a, 7, SUMS, SMALL_MFMA("v[12:15]", "v[4:5]", "0"))                                   \
    X(mfma_in_c, 5, SUMS, SMALL_MFMA("v[12:15]", "v[0:1]", "v[6:9]"))                              \
    X(mfma_replaced, 7,                                                                            \
      SUMS SMALL_MFMA("v[6:9]", "v[0:1]", "0") SMALL_MFMA("v[12:15]", "v[0:1]", "v[6:9]"),         \
      MOVE("v0", "v12"))                                                                           \
    X(large_mfma_read, 11, "v_mfma_f32_32x32x8_f16 v[4:19], v[0:1], v[2:3], 0\n",                  \
      MOVE("v0", "v19"))                                                                           \
    X(into_mfma, 2, MOVE("v0", "0"), SUMS)                                                         \
    X(sgpr_in_address, 5, "v_readfirstlane_b32 s4, v0\n", "global_load_dword v1, v0, s[4:5]\n")    \
    X(sgpr_as_operand, 2, "v_readfirstlane_b32 s4, v0\n", MOVE("v1", "s4"))                        \
    X(sgpr_as_lane, 4, "v_readfirstlane_b32 s4, v0\n", "v_readlane_b32 s5, v1, s4\n")              \
    X(vcc_in_division, 4, "v_cmp_eq_u32 vcc, v0, v1\n", "v_div_fmas_f32 v2, v3, v4, v5\n")         \
    X(lane_read, 1, MOVE("v0", "0"), "v_readfirstlane_b32 s4, v0\n")                               \
    X(dpp, 2, MOVE("v0", "0"), "v_mov_b32_dpp v1, v0 row_shr:1\n")                                 \
    X(transcendental, 1, "v_rcp_f32 v0, v1\n", MOVE("v2", "v0"))                                   \
    X(part_of_register, 1, "v_cvt_f16_f32_sdwa v0, v1 dst_sel:WORD_1\n", MOVE("v2", "v0"))         \
    X(fp8_halves, 1, "v_cvt_pk_fp8_f32 v0, v1, v2\n",                                              \
      "v_cvt_pk_fp8_f32 v0, v3, v4 op_sel:[0,0,1]\n")                                              \
    X(wide_store, 2, "global_store_dwordx4 v[0:1], v[4:7], off\n", MOVE("v6", "0"))                \
    X(load_to_lds, 1, "s_mov_b32 m0, 0\n", "global_load_lds_dword v[0:1], off\n")                  \
    /* The branch is a state itself. Only its target is too near. */                               \
    X(forward_branch, 6, SUMS, "s_cbranch_scc1 1f\n s_nop 7\n 1:" MOVE("v0", "v5"))                \
    X(backward_branch, 6, "1:" MOVE("v12", "v5") SUMS, "s_cbranch_scc1 1b\n s_nop 7\n")

#endif
