// Middle tiles for pre-shuffled weights, which load straight into the MFMA's operand registers.
// The waves stand side by side, so only A goes through the LDS. It has two buffers there, and a K
// step needs one barrier.
#pragma once

#include "copiers.hip"
#include "epilogue.hip"
#include "scales.hip"

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
class DirectKernel
{
    static constexpr int wave_cols = TileN / Waves;
    static constexpr int down = TileM / CDNA3_FRAGMENT;
    static constexpr int across = wave_cols / CDNA3_FRAGMENT;
    static constexpr int a_bytes = TileM * CDNA3_STEP_BYTES;
    using CopyA = RowCopier<TileM, Waves * CDNA3_WAVE>;
    using Scales = ScalesOf<Input, down, across>;
    using Tile = Accumulators<down, across>;

    // A is of the step after the others'.
    struct Stage {
        typename Scales::Fetched scales;
        Chunk a[CopyA::loads];
        Fragments<across> b;
    };

  public:
    static constexpr int lds_bytes = max(2 * a_bytes, Waves *WAVE_SCRATCH_BYTES<across>);

    static DEVICE void run(char *lds, const Work &work)
    {
        const cdna3_operands operands = load_operands();
        Thread thread;
        KRange k_range = k_range_of<Input>(operands, work);
        uint32_t first_col = work.tile_col * TileN + thread.wave * wave_cols;
        CopyA copy_a(operands.a, work.batch, work.first_row, work.rows, k_range, thread.index);
        ChunkFetcher<2 * across> b(operands.b, work.batch, first_col,
                                   operands.n - min(first_col, operands.n), k_range);
        b.aim_at_fragments(thread.lane);
        Chunk first_a[CopyA::loads];
        copy_a.fetcher.fetch_all(first_a, k_range.begin);
        Scales scales(work, {0, first_col, operands.n, k_range, CDNA3_STEP_BYTES}, thread.lane);

        auto fetch_scales_and_a = [&](Stage &stage, int k) {
            keep_order();
            scales.fetch(stage.scales, k);
            keep_order();
            copy_a.fetcher.fetch_all(stage.a, k + CDNA3_STEP_BYTES);
            keep_order();
        };
        Stage stages[Depth];
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            fetch_scales_and_a(stages[i], k_range.begin + i * CDNA3_STEP_BYTES);
            b.fetch_all(stages[i].b.chunks, k_range.begin + i * CDNA3_STEP_BYTES);
        }
        keep_order();
        const Epilogue epilogue(operands, work, 0, first_col);
        const auto places = epilogue.template places<across>();
        scales.start();
        write_all(copy_a, first_a, lds);
        sync_workgroup();

        Tile tile;
        uint32_t a_buffer = 0;
        for_each_step<Depth>(k_range.begin, k_range.end, CDNA3_STEP_BYTES, [&](int index, int k) {
            Stage &stage = stages[index];
            Fragments<down> a;
            CopyA::read(a, lds + a_buffer, 0, thread.lane);
            keep_order();
            const auto step = scales.combine(stage.scales, index, k);
            a_buffer ^= a_bytes;
            write_all(copy_a, stage.a, lds + a_buffer);
            fetch_scales_and_a(stage, k + Depth * CDNA3_STEP_BYTES);
            scales.multiply(tile, a, stage.b, step, [](int) {});
            b.fetch_all(stage.b.chunks, k + Depth * CDNA3_STEP_BYTES);
            sync_workgroup();
            keep_order();
        });
        epilogue.store_tile(tile, lds, places);
    }
};
