// Small M: weights stream from memory straight to the MFMA's operand registers, each byte once.
// Every wave computes the whole tile for its own K steps, and their sums meet in the LDS.
#pragma once

#include "epilogue.hip"
#include "scales.hip"

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
class stream
{
    static constexpr int down = TileM / CDNA3_FRAGMENT;
    static constexpr int across = TileN / CDNA3_FRAGMENT;
    using Rows = SumRows<TileN>;
    using Tile = Accumulators<down, across>;
    using Scales = ScalesOf<Input, down, across>;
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
        const cdna3_operands operands = load_operands();
        Tile tile;
        const Epilogue epilogue = multiply(tile, operands, work);
        sum_and_store(tile, Rows{lds}, epilogue, work);
    }

  private:
    static DEVICE Epilogue multiply(Tile &tile, const cdna3_operands &operands, const Work &work)
    {
        constexpr int stride = Waves * CDNA3_STEP_BYTES;
        Thread thread;
        KRange k_range = k_range_of<Input>(operands, work);
        int begin = k_range.begin + int(thread.wave * CDNA3_STEP_BYTES);
        uint32_t first_col = work.tile_col * TileN;
        ChunkFetcher<2 * down> a(operands.a, work.batch, work.first_row, work.rows, k_range);
        ChunkFetcher<2 * across> b(operands.b, work.batch, first_col, operands.n - first_col,
                                   k_range);
        a.aim_at_fragments(thread.lane);
        b.aim_at_fragments(thread.lane);
        auto fetch_operands = [&](Stage &stage, int k) {
            b.fetch_all(stage.b.chunks, k);
            a.fetch_all(stage.a.chunks, k);
        };
        Stage stages[Depth];
        fetch_operands(stages[0], begin);
        Scales scales(work, {0, first_col, operands.n, {begin, k_range.end}, stride}, thread.lane);
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            if (i > 0) {
                fetch_operands(stages[i], begin + i * stride);
            }
            scales.fetch(stages[i].scales, begin + i * stride);
            keep_order();
        }
        const Epilogue epilogue(operands, work, 0, first_col);
        scales.start();
        for_each_step<Depth>(begin, k_range.end, stride, [&](int index, int k) {
            Stage &stage = stages[index];
            scales.multiply(tile, stage.a, stage.b, scales.combine(stage.scales, index, k),
                            [](int) {});
            fetch_operands(stage, k + Depth * stride);
            scales.fetch(stage.scales, k + Depth * stride);
            keep_order();
        });
        return epilogue;
    }

    static DEVICE void sum_and_store(const Tile &tile, Rows rows, const Epilogue &epilogue,
                                     const Work &work)
    {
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
            epilogue.store_run(row, run * CDNA3_RUN, sums);
        }
    }
};
