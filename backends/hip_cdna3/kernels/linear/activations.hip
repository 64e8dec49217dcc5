// How a step of x reaches the LDS, as it is or quantised on the way, and is read from there.
#pragma once

#include "fetch.hip"
#include "planes.hip"
#include "quantizer.hip"
#include "scales.hip"
#include "tiles.hip"

// A step of a tile's rows in the LDS, followed for fp8 by their scales as f32 [groups, TileM].
template <class Input, int Group, int TileM>
struct StepOfX {
    static constexpr int element_bytes = sizeof(typename Input::Element);
    static constexpr int groups = CDNA3_STEP_K / Group;
    using Layout = Planes<8 * element_bytes, groups == 1 ? CDNA3_CHUNK_BYTES : 8 * element_bytes>;
    static constexpr int rows = TileM;
    static constexpr bool scaled = Input::scaled;
    static constexpr int value_bytes = TileM / CDNA3_FRAGMENT * Layout::bytes;
    static constexpr int bytes = value_bytes + (scaled ? groups * TileM * 4 : 0);

    // What a lane holds of 16 rows. Its scales are those of the rows whose sums it holds.
    struct Fragment {
        Chunk chunks[Layout::count];
        Vector<float, groups == 1 ? 1 : 4> scales[groups];
    };

    static DEVICE void write_scale(char *lds, uint32_t row, uint32_t group, float scale)
    {
        lds_at<float>(lds + value_bytes, 4 * (group * TileM + row)) = scale;
    }

    static DEVICE void read(Fragment &out, char *lds, int fragment, uint32_t lane)
    {
        Layout::read(out.chunks, lds + fragment * Layout::bytes, lane);
        uint32_t row = groups == 1 ? lane % CDNA3_FRAGMENT : lane / CDNA3_FRAGMENT * 4;
#pragma unroll
        for (int group = 0; scaled && group < groups; group++) {
            char *scales = lds + value_bytes + 4 * (group * TileM + fragment * CDNA3_FRAGMENT);
            out.scales[group] = lds_at<__typeof__(+out.scales[0])>(scales, 4 * row);
        }
    }
};

// x is already of the MFMA's input type. Its rows may be gathered.
template <class Step, int Threads>
class CopiedX
{
    static constexpr int row_chunks = Step::Layout::row_chunks;
    static constexpr int rows_per_load = Threads / row_chunks;
    static constexpr int loads = Step::rows / rows_per_load;
    static_assert(loads > 0 && (!Step::scaled || Step::rows * Step::groups <= Threads));

  public:
    struct Stage {
        Chunk chunks[loads];
        ScaleReader::Fetched scale;
    };

    DEVICE CopiedX(const Params &params, const Tile &tile, uint32_t thread_index)
        : thread(thread_index), origin(params.x_rows ? 0 : tile.rows.first),
          fetcher(params.x, 0, origin, params.m, {0, int(params.k * Step::element_bytes)}),
          scales(params.x_scale, params.x_scale_bytes, 0, params.k)
    {
        uint32_t sources[loads + Step::scaled];
#pragma unroll
        for (int i = 0; i < loads + Step::scaled; i++) {
            sources[i] = i < loads ? row(i) : scale_row();
        }
        find_x_rows(sources, params, tile);
#pragma unroll
        for (int i = 0; i < loads; i++) {
            fetcher.aim(i, row(i) < tile.rows.count ? sources[i] - origin : params.m,
                        thread % row_chunks);
        }
        if constexpr (Step::scaled) {
            scale_offset = scales.offset_of(params.x_scale, sources[loads]);
        }
    }

    DEVICE void prepare(const Params &params, char *)
    {
        if constexpr (Step::scaled) {
            scales.prepare(params.x_scale, params.x_scale_bytes, 0);
        }
    }

    DEVICE void fetch(Stage &stage, int k) const
    {
        fetcher.fetch_all(stage.chunks, k * Step::element_bytes);
        if constexpr (Step::scaled) {
            stage.scale = scales.fetch(scale_offset, k + scale_group() * CDNA3_GROUP_K);
        }
    }

    DEVICE void write(const Stage &stage, char *lds) const
    {
#pragma unroll
        for (int i = 0; i < loads; i++) {
            Step::Layout::write(lds, row(i), thread % row_chunks, stage.chunks[i]);
        }
        if constexpr (Step::scaled) {
            Step::write_scale(lds, scale_row(), scale_group(), scales.value(stage.scale));
        }
    }

  private:
    uint32_t thread;
    uint32_t origin; // the row from which offsets count
    ChunkFetcher<loads> fetcher;
    ScaleReader scales;
    uint32_t scale_offset;

    DEVICE uint32_t row(int load) const { return load * rows_per_load + thread / row_chunks; }

    // Spare threads repeat the scales of others, which costs less than a branch around a load.
    DEVICE uint32_t scale_row() const { return thread % Step::rows; }
    DEVICE uint32_t scale_group() const { return thread / Step::rows % Step::groups; }
};

// x is f16 or bf16, and each wave quantises its own steps of it. Eight lanes take a row, so that
// the work shrinks with M.
template <class Step, int Waves>
class QuantizedX
{
    static constexpr int row_lanes = Step::Layout::row_chunks;
    static constexpr int rows_per_pass = CDNA3_WAVE / row_lanes;
    static constexpr int passes = Step::rows / rows_per_pass;
    static constexpr int lane_k = CDNA3_STEP_K / row_lanes;

  public:
    struct Stage {
        Chunk chunks[2 * passes];
    };

    DEVICE QuantizedX(const Params &params, const Tile &tile, uint32_t lane_index)
        : lane(lane_index), rows(tile.rows.count), dtype(params.x.dtype), end_k(int(params.k)),
          rule(params.quantizer), by_block(rule.block_k <= CDNA3_STEP_K),
          fetcher(params.x, 0, tile.rows.first, rows, {0, 2 * end_k})
    {
#pragma unroll
        for (int i = 0; i < 2 * passes; i++) {
            fetcher.aim(i, row(i / 2), lane % row_lanes * 2 + i % 2);
        }
    }

    // Finds the scales that cover whole rows. Every wave must call it.
    DEVICE void prepare(const Params &, char *lds)
    {
        Thread thread;
        float given = rule.given_scale ? load_global<float>(rule.given_scale) : 1.0F;
#pragma unroll
        for (float &scale : row_scales) {
            scale = given;
        }
        if (by_block || rule.given_scale) {
            return;
        }
        float largest[passes] = {};
        for (int k = int(thread.wave * CDNA3_STEP_K); k < end_k; k += Waves * CDNA3_STEP_K) {
            Stage stage;
            fetch(stage, k);
            for_each_pass(stage, [&](int pass, const WideChunk &wide) {
                largest[pass] = max(largest[pass], wide.largest());
            });
        }
        static_assert(Waves == row_lanes, "the lanes of a row each read one wave's result");
#pragma unroll
        for (int pass = 0; pass < passes; pass++) {
            lds_at<float>(lds, 4 * (row(pass) * Waves + thread.wave)) =
                largest_nearby(largest[pass], row_lanes);
        }
        sync_workgroup();
#pragma unroll
        for (int pass = 0; pass < passes; pass++) {
            float of_wave = lds_at<float>(lds, 4 * (pass * CDNA3_WAVE + lane));
            row_scales[pass] = scale_for(largest_nearby(of_wave, row_lanes), rule);
        }
        sync_workgroup();
    }

    DEVICE void fetch(Stage &stage, int k) const { fetcher.fetch_all(stage.chunks, 2 * k); }

    DEVICE void write(const Stage &stage, char *lds) const
    {
        uint32_t chunk = lane % row_lanes;
        for_each_pass(stage, [&](int pass, const WideChunk &wide) {
            float scale = row_scales[pass];
            if (by_block) {
                uint32_t lanes = Step::groups == 1 ? row_lanes : min(rule.block_k / lane_k, 8U);
                scale = scale_for(largest_nearby(wide.largest(), lanes), rule);
            }
            Step::Layout::write(lds, row(pass), chunk, wide.quantize(scale, rule.max));
            Step::write_scale(lds, row(pass), chunk * Step::groups / row_lanes, scale);
        });
    }

  private:
    uint32_t lane;
    uint32_t rows;
    uint32_t dtype;
    int end_k;
    cdna3_quantizer rule;
    bool by_block;
    ChunkFetcher<2 * passes> fetcher;
    float row_scales[passes];

    DEVICE uint32_t row(int pass) const { return pass * rows_per_pass + lane / row_lanes; }

    template <class Visit>
    DEVICE void for_each_pass(const Stage &stage, Visit visit) const
    {
#pragma unroll
        for (int pass = 0; pass < passes; pass++) {
            if (pass == 0 || uint32_t(pass * rows_per_pass) < rows) {
                visit(pass, WideChunk(stage.chunks[2 * pass], stage.chunks[2 * pass + 1], dtype));
            }
        }
    }
};
