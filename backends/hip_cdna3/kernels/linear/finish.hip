// From a tile's sums to the output, 16 rows at a time. The sums pass through the LDS, where those
// of waves that divided K meet, as do gate and up, and adjacent lanes store whole cache lines.
#pragma once

#include "moe/gate.hip"
#include "multiply.hip"
#include "tiles.hip"

// The LDS holds `Parts` sums of 16 rows, each over a part of K, and then a row of the columns'
// scales and one of their biases.
template <int TileN, int Parts>
struct TileSums : SumRows<TileN> {
    static constexpr int scale_row = Parts * CDNA3_FRAGMENT;
    static constexpr int bias_row = scale_row + 1;
    static constexpr int bytes = (bias_row + 1) * SumRows<TileN>::row_bytes;

    DEVICE float &element(uint32_t row, uint32_t col) const
    {
        return reinterpret_cast<float *>(&this->at(row, col / 4))[col % 4];
    }

    // The parts are added in order.
    DEVICE Run total(uint32_t row, uint32_t run) const
    {
        Run sums = this->read(row, run);
#pragma unroll
        for (int part = 1; part < Parts; part++) {
            sums += this->read(part * CDNA3_FRAGMENT + row, run);
        }
        return sums;
    }
};

// Finishes one thread's run of the output's columns, in any number of rows.
template <int TileN, int Parts, int Threads, bool MayGate>
class RunWriter
{
    using Sums = TileSums<TileN, Parts>;

  public:
    DEVICE RunWriter(Sums tile_sums, const Tile &tile) : sums(tile_sums), rows(tile.rows)
    {
        const Params &params = kernel_params<Params>();
        uint32_t order = params.gate_order;
        uint32_t n = params.n;
        rule = params.quantizer;
        output = load_together(params.output);
        gated = MayGate && order != CDNA3_UNGATED;
        interleaved = MayGate && order == CDNA3_GATE_INTERLEAVED;

        uint32_t thread = Thread().index;
        uint32_t across = Sums::runs_per_row >> gated;
        uint32_t run = thread & (across - 1);
        first_row = (thread << gated) / Sums::runs_per_row;
        col = (tile.col * across + run) * CDNA3_RUN;
        count = int((n >> gated) - col);
        out = address_of(output.values, 0, rows.first, col);
#pragma unroll
        for (uint32_t i = 0; i < 1 + MayGate; i++) {
            runs[i] = interleaved ? 2 * run + i : run + i * gated * across;
            scales[i] = sums.read(Sums::scale_row, runs[i]);
            biases[i] = sums.read(Sums::bias_row, runs[i]);
        }
    }

    // The LDS has the rows from `done` on.
    DEVICE void write(uint32_t done) const
    {
        uint32_t end = min<uint32_t>(rows.count - done, CDNA3_FRAGMENT);
#pragma nounroll
        for (uint32_t row = first_row; row < end; row += (Threads << gated) / Sums::runs_per_row) {
            Run values = read(row, 0);
            if (gated) {
                values = activate_run(values, read(row, 1), interleaved, output.activation);
            }
            uint64_t address = out + (done + row) * output.values.stride_row;
            if (gated && Parts == 1 && output.values.dtype == GEMMRT_F8_E4M3FNUZ) {
                store_quantized(address, output.scales, rows.first + done + row, col, values, count,
                                rule);
            } else {
                store_floats(output.values, address, values, count);
            }
        }
    }

  private:
    Sums sums;
    cdna3_tile_rows rows;
    cdna3_quantizer rule;
    cdna3_projection_output output;
    bool gated;
    bool interleaved;
    uint32_t first_row;
    uint32_t col;
    int count; // columns left in the row; may be negative
    uint64_t out;
    uint32_t runs[2]; // of the tile; a gated output takes two
    Run scales[2];
    Run biases[2];

    DEVICE Run read(uint32_t row, int i) const
    {
        return __builtin_elementwise_fma(sums.total(row, runs[i]), scales[i], biases[i]);
    }
};

template <int TileM, int TileN, int Parts>
class Finisher
{
    using Sums = TileSums<TileN, Parts>;

  public:
    static constexpr int lds_bytes = Sums::bytes;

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

    // put(sums, i) puts this wave's sums of fragment i in the LDS.
    template <int Threads, bool MayGate, class Put>
    DEVICE void finish(char *lds, const Tile &tile, Put put) const
    {
        Sums sums{{lds}};
        uint32_t thread = Thread().index;
        sync_workgroup();
        if (thread < TileN) {
            sums.element(Sums::scale_row, thread) = scale;
            sums.element(Sums::bias_row, thread) = bias;
        }
        put(sums, 0);
        sync_workgroup();
        RunWriter<TileN, Parts, Threads, MayGate> writer(sums, tile);
#pragma nounroll
        for (uint32_t done = 0;;) {
            writer.write(done);
            done += CDNA3_FRAGMENT;
            if (done >= min<uint32_t>(tile.rows.count, TileM)) {
                return;
            }
            sync_workgroup();
#pragma unroll
            for (uint32_t i = 1; i < TileM / CDNA3_FRAGMENT; i++) {
                if (done == i * CDNA3_FRAGMENT) {
                    put(sums, i);
                }
                sync_wave(); // or the branches merge, and the sums are indexed in memory
            }
            sync_workgroup();
        }
    }

  private:
    float scale = 1.0F;
    float bias = -0.0F;
};
