// Small M: weights stream from memory straight to the MFMA's operand registers, each byte once.
// Every wave computes the whole tile for its own K steps, and their sums meet in the LDS.
#pragma once

#include "epilogue.hip"
#include "operands.hip"

template <class Input, class Finisher, int TileM, int TileN, int Waves, int Depth>
class stream
{
    static constexpr int down = TileM / CDNA3_FRAGMENT;
    static constexpr int across = TileN / CDNA3_FRAGMENT;
    using Rows = SumRows<TileN>;
    using Tile = Accumulators<down, across>;
    using Scales = ScaleFetcher<Input, down>;
    static_assert(TileM * Rows::runs_per_row <= Waves * CDNA3_WAVE, "a thread finishes one run");

    struct Stage {
        Fragments<down> a;
        Fragments<across> b;
        typename Scales::Fetched scales;
    };

  public:
    static constexpr int lds_bytes = Waves * TileM * Rows::row_bytes;

    static DEVICE void run(char *lds, const Work &work)
    {
        Tile tile;
        multiply(tile, work);
        sum_and_store(tile, Rows{lds}, work);
    }

  private:
    static DEVICE void multiply(Tile &tile, const Work &work)
    {
        constexpr int stride = Waves * CDNA3_STEP_BYTES;
        const auto &params = kernel_params<cdna3_gemm_params>();
        Thread thread;
        KRange k_range = k_range_of<Input>(params, work);
        int begin = k_range.begin + int(thread.wave * CDNA3_STEP_BYTES);
        if (begin >= k_range.end) {
            return;
        }
        uint32_t first_col = work.tile_col * TileN;
        ChunkFetcher<2 * down> a(params.a, work.batch, work.first_row, work.rows, k_range);
        ChunkFetcher<2 * across> b(params.b, work.batch, first_col, params.n - first_col, k_range);
        Scales scales(params, work, thread.lane % CDNA3_FRAGMENT, first_col, k_range);
        a.aim_at_fragments(thread.lane);
        b.aim_at_fragments(thread.lane);

        auto fetch = [&](Stage &stage, int k) {
            b.fetch_all(stage.b.chunks, k);
            a.fetch_all(stage.a.chunks, k);
            scales.fetch(stage.scales, k);
            keep_order();
        };
        Stage stages[Depth];
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            fetch(stages[i], begin + i * stride);
        }
        for_each_step<Depth>(begin, k_range.end, stride, [&](int index, int k) {
            Stage &stage = stages[index];
            float row_scales[down];
            scales.combine(stage.scales, row_scales);
            tile.template add_step<Input>(stage.a, stage.b, row_scales, [](int) {});
            fetch(stage, k + Depth * stride);
        });
    }

    static DEVICE void sum_and_store(const Tile &tile, Rows rows, const Work &work)
    {
        const auto &params = kernel_params<cdna3_gemm_params>();
        Thread thread;
#pragma unroll
        for (int i = 0; i < down; i++) {
            rows.write(thread.wave * TileM + i * CDNA3_FRAGMENT, thread.lane, tile.sums[i]);
        }
        sync_workgroup();

        uint32_t row = thread.index / Rows::runs_per_row;
        uint32_t run = thread.index % Rows::runs_per_row;
        if (row < work.rows) {
            Run sums = rows.read(row, run);
#pragma unroll
            for (int wave = 1; wave < Waves; wave++) {
                sums += rows.read(wave * TileM + row, run);
            }
            uint32_t col = work.tile_col * TileN + run * CDNA3_RUN;
            Finisher(params.epilogue, work, col).finish(row, sums);
        }
    }
};
