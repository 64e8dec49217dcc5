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
    // The waves' sums are added by as many threads as can have two adjacent values or more.
    static constexpr int share = max(TileM * TileN / (Waves * CDNA3_WAVE), 2);
    static constexpr int adding_waves = TileM * TileN / share / CDNA3_WAVE;
    static_assert(share == 2 || share == CDNA3_RUN);
    using Share = Vector<float, share>;

    // A thread's share: where it is in the first wave's sums, and where it goes in D.
    struct Places {
        uint32_t row;
        uint32_t col;
        uint32_t read;
        uint32_t stored;
    };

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
        Places places;
        const Epilogue epilogue = multiply(tile, places, operands, work);
        sum_and_store(tile, lds, epilogue, places);
    }

  private:
    static DEVICE Places find_places(const Epilogue &epilogue)
    {
        uint32_t first = Thread().index * share;
        uint32_t row = first / TileN;
        uint32_t col = first % TileN;
        uint32_t read = Rows::offset(row, col / 4) + col % 4 * sizeof(float);
        asm volatile("" : "+v"(read));
        return {row, col, read, epilogue.place_of_share(row, col)};
    }

    static DEVICE Epilogue multiply(Tile &tile, Places &places, const cdna3_operands &operands,
                                    const Work &work)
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
        places = find_places(epilogue);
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

    static DEVICE Share read_share(char *lds, int wave, uint32_t offset)
    {
        lds += wave * TileM * Rows::row_bytes;
        if constexpr (share == CDNA3_RUN) {
            return __builtin_shufflevector(lds_at<Float4>(lds, offset),
                                           lds_at<Float4>(lds, offset ^ sizeof(Float4)), 0, 1, 2, 3,
                                           4, 5, 6, 7);
        } else {
            return lds_at<Share>(lds, offset);
        }
    }

    static DEVICE void sum_and_store(const Tile &tile, char *lds, const Epilogue &epilogue,
                                     Places at)
    {
        Thread thread;
#pragma unroll
        for (int i = 0; i < down; i++) {
            Rows{lds}.write(thread.wave * TileM + i * CDNA3_FRAGMENT, thread.lane, tile.sums[i]);
        }
        sync_workgroup();
        if (adding_waves == Waves || thread.wave < adding_waves) {
            Share sums = read_share(lds, 0, at.read);
#pragma unroll
            for (int wave = 1; wave < Waves; wave++) {
                sums += read_share(lds, wave, at.read);
            }
            epilogue.store_share(sums, at.row, at.col, at.stored);
        }
    }
};
