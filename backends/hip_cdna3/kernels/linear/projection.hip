// The main loop of every fast projection. The source of x and the weights' format are its parts.
#pragma once

#include "finish.hip"
#include "weights.hip"

// A team of waves stands side by side on a step of x, which it keeps in the LDS, and each wave
// loads its own weights. The teams take the steps of K in turn.
//
// Several waves need two buffers and a barrier for each step, and write x a step ahead. A team of
// one needs neither, and lends its buffer to the weights as scratch.
template <class Weights, class Source, int TileM, int TileN, int Teams, int TeamWaves, int Depth,
          bool MayGate>
class Projection
{
    using X = typename Weights::template X<TileM>;
    using Finish = Finisher<TileM, TileN, Teams>;
    static constexpr int down = TileM / CDNA3_FRAGMENT;
    static constexpr int wave_cols = TileN / TeamWaves;
    static constexpr bool shared = TeamWaves > 1;
    static constexpr int stride = Teams * CDNA3_STEP_K;
    static constexpr int x_lead = shared ? stride : 0;
    static constexpr int team_bytes =
        shared ? 2 * X::bytes + TeamWaves * Weights::scratch_bytes : X::bytes;
    static_assert(Weights::scratch_bytes <= X::bytes);
    using Sums = Float4[down][wave_cols / CDNA3_FRAGMENT];

  public:
    static constexpr int lds_bytes = max(Teams * team_bytes, Finish::lds_bytes);

    static DEVICE void run(char *lds, const Params &params, const Tile &tile)
    {
        Thread thread;
        uint32_t team = Teams > 1 ? thread.wave / TeamWaves : 0;
        uint32_t member = thread.wave % TeamWaves;
        char *buffers = lds + team * team_bytes;
        char *scratch = shared ? buffers + 2 * X::bytes + member * Weights::scratch_bytes : buffers;
        int begin = int(team * CDNA3_STEP_K);
        Weights weights(params, tile, Columns<TileN>(params, tile), member * wave_cols,
                        thread.lane);
        Source x(params, tile, member * CDNA3_WAVE + thread.lane);

        // x comes from the cache, and is one step in flight. Loads return in order, so it goes
        // first. The first loads keep that order, or the compiler would wait by the worse of two.
        typename Source::Stage first_x, x_stage;
        typename Weights::Stage stages[Depth];
        auto fetch_weights = [&](int index, int k) {
            keep_order();
            weights.fetch(stages[index], k);
            keep_order();
        };
        if constexpr (shared) {
            x.fetch(first_x, begin);
        }
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            if (i == Depth - 1) {
                x.fetch(x_stage, begin + x_lead);
            }
            fetch_weights(i, begin + i * stride);
        }
        Finish finisher(tile);
        weights.prepare(kernel_params<Params>(), tile);
        x.prepare(kernel_params<Params>(), lds);
        if constexpr (shared) {
            x.write(first_x, buffers);
            sync_workgroup();
        }

        int end = int(kernel_params<Params>().k);
        Sums sums = {};
        uint32_t buffer = 0;
        constexpr uint32_t flip = shared ? X::bytes : 0;
        constexpr bool frees_stage = Weights::scratch_bytes != 0;
        for_each_step<Depth>(begin, end, stride, [&](int index, int k) {
            auto operands = weights.unpack(stages[index], scratch, [&] {
                x.write(x_stage, buffers + (buffer ^ flip));
                sync_wave();
                keep_order();
                x.fetch(x_stage, k + stride + x_lead);
                if constexpr (frees_stage) {
                    fetch_weights(index, k + Depth * stride);
                }
            });
            multiply(sums, operands, buffers + buffer, tile.rows.count, thread.lane);
            if constexpr (!frees_stage) {
                fetch_weights(index, k + Depth * stride);
            }
            shared ? sync_workgroup() : sync_wave();
            buffer ^= flip;
        });

        uint32_t lane = Thread().lane;
        finisher.template finish<Teams * TeamWaves * CDNA3_WAVE, MayGate>(
            lds, tile, [&](const auto &rows, int i) {
                Weights::write_sums(rows, team * CDNA3_FRAGMENT, member * wave_cols, lane, sums[i]);
            });
    }

  private:
    // An expert seldom fills its last tile, so fragments past the last row are left out.
    static DEVICE void multiply(Sums &sums, const typename Weights::Operands &operands, char *x,
                                uint32_t rows, uint32_t lane)
    {
        typename X::Fragment fragments[down];
        X::read(fragments[0], x, 0, lane);
#pragma unroll
        for (int i = 0; i < down; i++) {
            // Seen through, the tests become one exit, before which every sum is copied.
            asm volatile("" : "+s"(rows));
            if (i == 0 || rows > uint32_t(i) * CDNA3_FRAGMENT) {
                if (i + 1 < down) {
                    X::read(fragments[i + 1], x, i + 1, lane);
                }
                keep_order();
                Weights::multiply(sums[i], operands, fragments[i]);
                keep_order();
            }
        }
    }
};
