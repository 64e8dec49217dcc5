// From a tile's sums to the output, 16 rows at a time. The sums pass through the LDS, where those
// of waves that divided K meet, as do gate and up, and adjacent lanes store whole cache lines.
#pragma once

#include "moe/gate.hip"
#include "multiply.hip"
#include "tiles.hip"

// `Parts` sums, each over a part of K, are added in order.
template <int TileM, int TileN, int Parts>
class Finisher
{
    using Rows = SumRows<TileN>;
    static constexpr int scale_row = Parts * CDNA3_FRAGMENT;
    static constexpr int bias_row = scale_row + 1;

  public:
    static constexpr int lds_bytes = (bias_row + 1) * Rows::row_bytes;

    // Each thread loads the terms of one column. Before the main loop, their latency is hidden.
    DEVICE explicit Finisher(const Tile &tile)
    {
        const Params &params = kernel_params<Params>();
        uint32_t row = Columns<TileN>(params, tile).nearest_row(Thread().index % TileN);
        const cdna3_scale &scales = params.column_scale;
        if (scales.values.address != 0) {
            uint32_t block = divide(row, scales.block_rows);
            scale = load_scale(address_of(scales.values, tile.rows.expert, block, 0),
                               scales.values.dtype);
        }
        if (params.bias.address != 0) {
            bias = load_float(address_of(params.bias, tile.rows.expert, 0, row), params.bias.dtype);
        }
    }

    // write(rows, i) puts this wave's sums of fragment i in the LDS.
    template <int Threads, bool MayGate, class Write>
    DEVICE void finish(char *lds, const Tile &tile, Write write) const
    {
        Rows rows{lds};
        uint32_t thread = Thread().index;
        sync_workgroup();
        if (thread < TileN) {
            reinterpret_cast<float *>(&rows.at(scale_row, thread / 4))[thread % 4] = scale;
            reinterpret_cast<float *>(&rows.at(bias_row, thread / 4))[thread % 4] = bias;
        }
#pragma nounroll
        for (uint32_t done = 0;;) {
#pragma unroll
            for (uint32_t i = 0; i < TileM / CDNA3_FRAGMENT; i++) {
                if (done == i * CDNA3_FRAGMENT) {
                    write(rows, i);
                }
                sync_wave();
            }
            sync_workgroup();
            store<Threads, MayGate>(rows, tile, done);
            done += CDNA3_FRAGMENT;
            if (done >= min<uint32_t>(tile.rows.count, TileM)) {
                return;
            }
            sync_workgroup();
        }
    }

  private:
    float scale = 1.0F;
    float bias = -0.0F;

    static DEVICE Run read(Rows rows, uint32_t row, uint32_t run)
    {
        Run sums = rows.read(row, run);
#pragma unroll
        for (int part = 1; part < Parts; part++) {
            sums += rows.read(part * CDNA3_FRAGMENT + row, run);
        }
        return __builtin_elementwise_fma(sums, rows.read(scale_row, run), rows.read(bias_row, run));
    }

    template <int Threads, bool MayGate>
    static DEVICE void store(Rows rows, const Tile &tile, uint32_t done)
    {
        const Params &params = kernel_params<Params>();
        bool gated = MayGate && params.gate.order != CDNA3_UNGATED;
        bool interleaved = params.gate.order == CDNA3_GATE_INTERLEAVED;
        uint32_t runs = Rows::runs_per_row >> gated;
        uint32_t end = min<uint32_t>(tile.rows.count - done, CDNA3_FRAGMENT) * runs;
#pragma nounroll
        for (uint32_t index = Thread().index; index < end; index += Threads) {
            uint32_t row = (index << gated) / Rows::runs_per_row;
            uint32_t run = index & (runs - 1);
            uint32_t out_row = tile.rows.first + done + row;
            uint32_t col = (tile.col * runs + run) * CDNA3_RUN;
            int count = int((params.n >> gated) - col);
            uint32_t first = gated && interleaved ? 2 * run : run;
            Run values = read(rows, row, first);
            if (gated) {
                values = activate_run(values, read(rows, row, first + (interleaved ? 1 : runs)),
                                      params.gate);
            }
            if (gated && Parts == 1 && params.out.dtype == GEMMRT_F8_E4M3FNUZ) {
                store_quantized(params, out_row, col, values, count);
            } else {
                store_floats(params.out, address_of(params.out, 0, out_row, col), values, count);
            }
        }
    }
};
