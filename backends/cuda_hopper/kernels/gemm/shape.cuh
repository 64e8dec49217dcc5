// What one entry of the kernel list means at compile time.
#pragma once

#include <algorithm>

#include "../catalog.h"
#include "../params.h"
#include "../ptx.cuh"

constexpr uint32_t GATHER_THREADS = 128;

template <hopper_input KIND>
struct Format {
    static constexpr hopper_input INPUT = KIND;
    static constexpr bool FP8 = INPUT == HOPPER_INPUT_fp8;
    static constexpr bool SCALED = INPUT != HOPPER_INPUT_half;
    static constexpr int ELEMENT_BYTES = FP8 ? 1 : 2;
    static constexpr int BLOCK_K = HOPPER_BLOCK_BYTES / ELEMENT_BYTES;
};

template <typename Operands, hopper_form FORM, int ROWS, int COLUMNS, int CONSUMER_COUNT>
struct KernelShape : Operands {
    static constexpr bool SWAPPED = FORM == HOPPER_FORM_swapped;
    static constexpr bool GATHERED = FORM == HOPPER_FORM_general;
    static constexpr bool FINE = hopper_is_fine(FORM);
    static constexpr bool SPLITS_K = hopper_splits_k(ROWS, COLUMNS, CONSUMER_COUNT);
    static constexpr bool STAGES_STORES = hopper_stages_stores(FORM, COLUMNS);

    static constexpr int WIDTH = COLUMNS;
    static constexpr int ROW_BLOCKS = ROWS / HOPPER_MMA_ROWS;
    static constexpr int WEIGHT_GROUP = hopper_weight_group(FORM, WIDTH);

    // A thread's accumulators are its 8 values of each patch, row block by row block.
    static constexpr int BLOCK_PATCHES = WIDTH / HOPPER_PATCH;
    static constexpr int PATCHES = ROW_BLOCKS * BLOCK_PATCHES;
    static constexpr int ACCUMULATORS = PATCHES * 8;

    // A scaled product needs registers beside the sums, so the widest tiles take a step in two
    // parts.
    static constexpr int PART_WIDTH = WIDTH > 192 ? WIDTH / 2 : WIDTH;
    static constexpr int ROW_PARTS = WIDTH / PART_WIDTH;
    static constexpr int PARTS = ROW_BLOCKS * ROW_PARTS;
    static DEVICE int part_row(int part) { return part / ROW_PARTS * HOPPER_MMA_ROWS; }
    static DEVICE int part_column(int part) { return part % ROW_PARTS * PART_WIDTH; }

    static constexpr int CONSUMERS = CONSUMER_COUNT;
    static constexpr int CONSUMER_WARPS = CONSUMERS * 4;
    static constexpr bool SHARES_UNIT = hopper_ctas_per_unit(CONSUMERS) == 2;
    static constexpr bool SCALES_BY_TMA = Operands::SCALED && !GATHERED;
    static constexpr bool HOLDS_TILE = hopper_holds_tile(Operands::INPUT, CONSUMERS);
    static constexpr int MAX_TILE_M = std::min(256, (SWAPPED ? WIDTH : ROWS) * CONSUMERS);
    static constexpr int MAX_TILE_N = std::min(256, (SWAPPED ? ROWS : WIDTH) * CONSUMERS);
    static constexpr int PRODUCER_REGISTERS = CONSUMERS == 3 ? 32 : 40;
    static constexpr int CONSUMER_REGISTERS = GATHERED         ? 112
                                              : CONSUMERS == 1 ? 216
                                              : CONSUMERS == 2 ? 232
                                                               : 160;
    // Beside the sums, and either two products or a finished tile in 16 bits.
    static constexpr int SPARE_REGISTERS =
        CONSUMER_REGISTERS - ACCUMULATORS * (Operands::SCALED ? 6 : 3) / 2;
    static constexpr bool SHORT_OF_REGISTERS =
        SPARE_REGISTERS < (Operands::SCALED ? 76 : 56) || CONSUMERS == 3;
    static constexpr bool PREPARES_STORES =
        !GATHERED && CONSUMERS < 3 && ACCUMULATORS <= 64 && SPARE_REGISTERS >= 56;
    static constexpr int GATHER_REGISTERS = 144;
    static constexpr int SHIFTER_REGISTERS = 72;
};
