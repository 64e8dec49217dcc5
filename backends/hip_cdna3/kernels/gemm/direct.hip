// Middle tiles for pre-shuffled weights, which load straight into the MFMA's operand registers.
// The waves stand side by side, so only A goes through the LDS. It has two buffers there, and a K
// step needs one barrier.
#pragma once

#include "copiers.hip"
#include "epilogue.hip"
#include "operands.hip"

template <class Input, class Finisher, int TileM, int TileN, int Waves, int Depth>
class direct
{
    static constexpr int wave_cols = TileN / Waves;
    static constexpr int down = TileM / CDNA3_FRAGMENT;
    static constexpr int across = wave_cols / CDNA3_FRAGMENT;
    static constexpr int a_bytes = TileM * CDNA3_STEP_BYTES;
    using CopyA = RowCopier<TileM, Waves * CDNA3_WAVE>;
    using Scales = ScaleFetcher<Input, down>;
    using Tile = Accumulators<down, across>;

    // A is of the step after the others'.
    struct Stage {
        typename Scales::Fetched scales;
        Chunk a[CopyA::loads];
        Fragments<across> b;
    };

  public:
    static constexpr int lds_bytes = 2 * a_bytes;
    static_assert(Waves * WAVE_SCRATCH_BYTES<across> <= lds_bytes);

    static DEVICE void run(char *lds, const Work &work)
    {
        const auto &params = kernel_params<cdna3_gemm_params>();
        Thread thread;
        KRange k_range = k_range_of<Input>(params, work);
        uint32_t first_col = work.tile_col * TileN + thread.wave * wave_cols;
        CopyA copy_a(params.a, work.batch, work.first_row, work.rows, k_range, thread.index);
        ChunkFetcher<2 * across> b(params.b, work.batch, first_col,
                                   params.n - min(first_col, params.n), k_range);
        b.aim_at_fragments(thread.lane);
        Scales scales(params, work, thread.lane % CDNA3_FRAGMENT, first_col, k_range);

        auto fetch_scales_and_a = [&](Stage &stage, int k) {
            keep_order();
            scales.fetch(stage.scales, k);
            keep_order();
            copy_a.fetcher.fetch_all(stage.a, k + CDNA3_STEP_BYTES);
            keep_order();
        };
        Chunk first_a[CopyA::loads];
        Stage stages[Depth];
        copy_a.fetcher.fetch_all(first_a, k_range.begin);
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            fetch_scales_and_a(stages[i], k_range.begin + i * CDNA3_STEP_BYTES);
            b.fetch_all(stages[i].b.chunks, k_range.begin + i * CDNA3_STEP_BYTES);
        }
        keep_order();
        write_all(copy_a, first_a, lds);
        sync_workgroup();

        Tile tile;
        uint32_t a_buffer = 0;
        for_each_step<Depth>(k_range.begin, k_range.end, CDNA3_STEP_BYTES, [&](int index, int k) {
            Stage &stage = stages[index];
            Fragments<down> a;
            float row_scales[down];
            CopyA::read(a, lds + a_buffer, 0, thread.lane);
            keep_order();
            scales.combine(stage.scales, row_scales);
            a_buffer ^= a_bytes;
            write_all(copy_a, stage.a, lds + a_buffer);
            fetch_scales_and_a(stage, k + Depth * CDNA3_STEP_BYTES);
            tile.template add_step<Input>(a, stage.b, row_scales, [](int) {});
            b.fetch_all(stage.b.chunks, k + Depth * CDNA3_STEP_BYTES);
            sync_workgroup();
            keep_order();
        });
        store_wave_tile<Finisher>(tile, lds, work, 0, first_col);
    }
};
