// How a step of x reaches the LDS, and is read from there.
#pragma once

#include "fetch.hip"
#include "planes.hip"
#include "scales.hip"
#include "tiles.hip"

// A step of a tile's rows in the LDS, followed for fp8 by their scales.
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
    using Scales = Vector<float, groups == 1 ? 1 : 4>;
    struct Fragment {
        Chunk chunks[Layout::count];
        Scales scales[groups];
    };

    static DEVICE void write_scale(char *lds, uint32_t row, uint32_t group, float scale)
    {
        lds_at<float>(lds, scale_place(row, group)) = scale;
    }

    static DEVICE void read(Fragment &out, char *lds, int fragment, uint32_t lane)
    {
        Layout::read(out.chunks, lds + fragment * Layout::bytes, lane);
        uint32_t row = groups == 1 ? lane % CDNA3_FRAGMENT : lane / CDNA3_FRAGMENT * 4;
#pragma unroll
        for (int group = 0; scaled && group < groups; group++) {
            out.scales[group] = lds_at<Scales>(lds + scale_place(fragment * CDNA3_FRAGMENT, group),
                                               scale_place(row, 0) - value_bytes);
        }
    }

  private:
    // Four rows of a group lie together, and then the next group's. Rows 8 apart change banks.
    static DEVICE uint32_t scale_place(uint32_t row, uint32_t group)
    {
        return value_bytes + 4 * (((row / 4 ^ row / 8 % 2) * groups + group) * 4 + row % 4);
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
          scales(kernel_params<Params>().x_scale, params.x_scale_bytes, 0, params.k)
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
            scale_offset = scales.offset_of(kernel_params<Params>().x_scale, sources[loads]);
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
            stage.scale = scales.fetch(scale_offset, k + scale_group() * CDNA3_FINE_K);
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
    DEVICE uint32_t scale_row() const { return thread / Step::groups % Step::rows; }
    DEVICE uint32_t scale_group() const { return thread % Step::groups; }
};
