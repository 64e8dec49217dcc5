// Copies lines that start at any byte to lines that start on 128.
#pragma once

#include "../elements.cuh"
#include "realign_params.h"

// The 16 bytes at `at` in a line of `bytes`, read without touching anything outside the line.
DEVICE uint4 load_unaligned(const char *line, int64_t at, int64_t bytes)
{
    const char *from = line + at;
    const uint32_t skew = reinterpret_cast<uintptr_t>(from) % 4;
    uint32_t words[5] = {};
    if (at >= skew && at + (skew != 0 ? 20 : 16) <= bytes) {
        const uint32_t *aligned = reinterpret_cast<const uint32_t *>(from - skew);
#pragma unroll
        for (int i = 0; i < 5; i++) {
            words[i] = i < 4 || skew != 0 ? __ldcs(aligned + i) : 0;
        }
    } else {
#pragma unroll
        for (int i = 0; i < 16; i++) {
            if (at + i < bytes) {
                words[i / 4] |= uint32_t{static_cast<uint8_t>(from[i])} << i % 4 * 8;
            }
        }
        return {words[0], words[1], words[2], words[3]};
    }
    const auto word = [&](int i) { return __funnelshift_r(words[i], words[i + 1], skew * 8); };
    return {word(0), word(1), word(2), word(3)};
}

extern "C" __global__ void __launch_bounds__(HOPPER_REALIGN_THREADS, 1)
    gemmrt_realign(const __grid_constant__ hopper_realign_params p)
{
    constexpr uint32_t WARPS = HOPPER_REALIGN_THREADS / 32;
    constexpr int ROUNDS = HOPPER_REALIGN_SEGMENT_BYTES / (32 * 16);
    wait_for_previous_kernel();
    let_next_kernel_start();
#pragma unroll 1
    for (const hopper_realign_operand &operand : p.operands) {
#pragma unroll 1
        for (uint32_t segment = blockIdx.x * WARPS + warp_index(); segment < operand.segments;
             segment += gridDim.x * WARPS) {
            const uint32_t line = divide(segment, operand.by_line_segments);
            const uint32_t batch = divide(line, operand.by_lines);
            const char *from = operand.from + batch * operand.from_batch_pitch +
                               (line - batch * operand.lines) * operand.from_pitch;
            char *to = operand.to + line * operand.to_pitch;
            const int64_t first =
                int64_t{segment - line * operand.line_segments} * HOPPER_REALIGN_SEGMENT_BYTES +
                lane_index() * 16;
            uint4 chunks[ROUNDS];
#pragma unroll
            for (int round = 0; round < ROUNDS; round++) {
                if (first + round * 512 < operand.line_bytes) {
                    chunks[round] = load_unaligned(from, first + round * 512, operand.line_bytes);
                }
            }
#pragma unroll
            for (int round = 0; round < ROUNDS; round++) {
                if (first + round * 512 < operand.line_bytes) {
                    *reinterpret_cast<uint4 *>(to + first + round * 512) = chunks[round];
                }
            }
        }
    }
}
