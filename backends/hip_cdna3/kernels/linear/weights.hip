// The two ways in which a wave multiplies by its own `Across` fragments of the weights. Either
// loads each byte once, and both have the same members.
#pragma once

#include "activations.hip"
#include "decoders.hip"
#include "multiply.hip"

// Left alone, the arithmetic behind a sum sinks to the end of the step, and its inputs are spilled.
DEVICE void add_scaled(Float4 &sums, Float4 products, Float4 scales)
{
#pragma unroll
    for (int i = 0; i < 4; i++) {
        float sum = __builtin_fmaf(products[i], scales[i], sums[i]);
        asm volatile("" : "+v"(sum));
        sums[i] = sum;
    }
}

// Weights of x's type, whose scale is the same for a whole fragment and step. They load straight
// into the MFMA's first operand, so a lane's sums lie in one row of x and take one scale.
template <class Input, int Across>
class ByStep
{
    static constexpr int element_bytes = sizeof(typename Input::Element);
    static constexpr int planes = 2 * element_bytes;

  public:
    template <int TileM>
    using X = StepOfX<Input, CDNA3_STEP_K, TileM>;
    static constexpr int scratch_bytes = 0;

    struct Stage {
        ScaleReader::Fetched scale;
        Chunk chunks[Across * planes];
    };

    // The stage itself, which is busy until the step is multiplied.
    struct Operands {
        const Stage &stage;
        float scales[Across];
    };

    template <class Columns>
    DEVICE ByStep(const Params &params, const Tile &tile, const Columns &columns,
                  uint32_t first_col, uint32_t lane)
        : fetcher(params.weight, tile.rows.expert, columns.origin(), params.n - columns.origin(),
                  {0, int(params.k * element_bytes)}),
          scales(params.weight_scale, params.weight_scale_bytes, tile.rows.expert, params.k),
          scale_offset(scales.offset_of(
              params.weight_scale, columns.nearest_row(first_col + lane % Across * CDNA3_FRAGMENT)))
    {
#pragma unroll
        for (int i = 0; i < Across * planes; i++) {
            uint32_t col = first_col + i / planes * CDNA3_FRAGMENT + lane % CDNA3_FRAGMENT;
            fetcher.aim(i, columns.row(col) - columns.origin(),
                        i % planes * PLANE_CHUNKS + lane / CDNA3_FRAGMENT);
        }
    }

    DEVICE void prepare(const Params &params, const Tile &tile)
    {
        if constexpr (Input::scaled) {
            scales.prepare(params.weight_scale, params.weight_scale_bytes, tile.rows.expert);
        }
    }

    DEVICE void fetch(Stage &stage, int k) const
    {
        if constexpr (Input::scaled) {
            stage.scale = scales.fetch(scale_offset, k);
        }
        fetcher.fetch_all(stage.chunks, k * element_bytes);
    }

    template <class Between>
    DEVICE Operands unpack(const Stage &stage, char *, Between between) const
    {
        between();
        Operands operands = {stage, {}};
        if constexpr (Input::scaled) {
            int of_lane = __builtin_bit_cast(int, scales.value(stage.scale));
#pragma unroll
            for (int j = 0; j < Across; j++) {
                operands.scales[j] =
                    __builtin_bit_cast(float, __builtin_amdgcn_readlane(of_lane, j));
            }
        }
        return operands;
    }

    template <class Fragment>
    static DEVICE void multiply(Float4 (&sums)[Across], const Operands &weights, const Fragment &x)
    {
        Float4 partial[Across] = {};
        Float4(&products)[Across] = Input::scaled ? partial : sums;
#pragma unroll
        for (int t = 0; t < Across * planes; t++) {
            Chunk chunk = weights.stage.chunks[t];
            Float4 &sum = products[t / planes];
            sum = Input::mfma(chunk.lo, x.chunks[t % planes].lo, sum);
            sum = Input::mfma(chunk.hi, x.chunks[t % planes].hi, sum);
        }
#pragma unroll
        for (int j = 0; Input::scaled && j < Across; j++) {
            add_scaled(sums[j], partial[j], x.scales[0][0] * weights.scales[j]);
        }
    }

    template <class Rows>
    static DEVICE void write_sums(const Rows &rows, uint32_t first_row, uint32_t first_col,
                                  uint32_t lane, const Float4 (&sums)[Across])
    {
#pragma unroll
        for (int j = 0; j < Across; j++) {
            rows.at(first_row + lane % CDNA3_FRAGMENT,
                    first_col / 4 + 4 * j + lane / CDNA3_FRAGMENT) = sums[j];
        }
    }

  private:
    ChunkFetcher<Across * planes> fetcher;
    ScaleReader scales;
    uint32_t scale_offset; // lane j has that of fragment j
};

// Weights of any format, with a scale for each row and 32 k. The products of a group are added
// unscaled and then scaled in fp32, so no weight is ever rounded.
//
// A lane loads 16 adjacent bytes, but the MFMA wants a group spread over four lanes. The bytes are
// dealt out through the wave's scratch in the LDS, still packed, and decoded in registers. They are
// the MFMA's second operand, so a lane's sums lie in one row of the weights and take one scale.
template <class Decoder, int Across>
class ByGroup
{
    using Input = typename Decoder::Input;
    using Piece = typename Decoder::Piece;
    using Operand = decltype(Decoder::decode(Piece()));
    static constexpr int bits = sizeof(Piece);
    static constexpr int groups = CDNA3_STEP_K / CDNA3_FINE_K;
    using Layout = Planes<bits, sizeof(Piece)>;
    static constexpr int planes = Layout::count;

  public:
    template <int TileM>
    using X = StepOfX<Input, CDNA3_FINE_K, TileM>;
    static constexpr int scratch_bytes = Layout::bytes;

    struct Stage {
        ScaleReader::Fetched scales[Across];
        Chunk chunks[Across * planes];
    };

    struct Operands {
        Operand values[Across][groups];
        Float4 scales[Across];
    };

    template <class Columns>
    DEVICE ByGroup(const Params &params, const Tile &tile, const Columns &columns,
                   uint32_t first_col, uint32_t lane_index)
        : lane(lane_index), fetcher(params.weight, tile.rows.expert, columns.origin(),
                                    params.n - columns.origin(), {0, int(params.k / 8 * bits)}),
          scales(params.weight_scale, params.weight_scale_bytes, tile.rows.expert, params.k)
    {
        // In either packing, adjacent lanes read adjacent memory.
        bool shuffled = bits == 8 && params.weight.shuffled;
#pragma unroll
        for (int i = 0; i < planes; i++) {
            uint32_t index = i * CDNA3_WAVE + lane;
            rows[i] = shuffled ? lane / 16 * 4 + lane % 4 : index / Layout::row_chunks;
            chunks[i] = shuffled ? i * PLANE_CHUNKS + lane / 4 % 4 : index % Layout::row_chunks;
        }
#pragma unroll
        for (int j = 0; j < Across; j++) {
            uint32_t col = first_col + j * CDNA3_FRAGMENT;
            scale_offsets[j] =
                scales.offset_of(params.weight_scale, columns.nearest_row(col + lane / groups));
#pragma unroll
            for (int i = 0; i < planes; i++) {
                fetcher.aim(j * planes + i, columns.row(col + rows[i]) - columns.origin(),
                            chunks[i]);
            }
        }
    }

    DEVICE void prepare(const Params &params, const Tile &tile)
    {
        scales.prepare(params.weight_scale, params.weight_scale_bytes, tile.rows.expert);
    }

    DEVICE void fetch(Stage &stage, int k) const
    {
#pragma unroll
        for (int j = 0; j < Across; j++) {
            stage.scales[j] = scales.fetch(scale_offsets[j], k + lane % groups * CDNA3_FINE_K);
        }
        fetcher.fetch_all(stage.chunks, k / 8 * bits);
    }

    // A wave's LDS accesses happen in order, so everything can pass through the same bytes.
    // between() is called as soon as the stage and the scratch are free.
    template <class Between>
    DEVICE Operands unpack(const Stage &stage, char *scratch, Between between) const
    {
        struct Pieces {
            Piece at[groups];
        };
        Operands operands;
        Chunk packed[Across][planes];
#pragma unroll
        for (int j = 0; j < Across; j++) {
            lds_at<float>(scratch, 4 * lane) = scales.value(stage.scales[j]);
            sync_wave();
            operands.scales[j] = lds_at<Float4>(scratch, lane % CDNA3_FRAGMENT * sizeof(Float4));
            sync_wave();
#pragma unroll
            for (int i = 0; i < planes; i++) {
                Layout::write(scratch, rows[i], chunks[i], stage.chunks[j * planes + i]);
            }
            sync_wave();
            Layout::read(packed[j], scratch, lane);
            sync_wave();
        }
        between();
#pragma unroll
        for (int i = 0; i < Across * groups; i++) {
            Piece piece = __builtin_bit_cast(Pieces, packed[i / groups]).at[i % groups];
            operands.values[i / groups][i % groups] = Decoder::decode(piece);
        }
        return operands;
    }

    // A group is scaled in the shadow of later groups' MFMAs, by when it needs no wait states.
    template <class Fragment>
    static DEVICE void multiply(Float4 (&sums)[Across], const Operands &weights, const Fragment &x)
    {
        struct Groups {
            Operand at[groups];
        };
        constexpr int count = Across * groups;
        constexpr int lag = 2;
        Float4 partial[count];
#pragma unroll
        for (int t = 0; t < count + lag; t++) {
            if (t < count) {
                partial[t] = product(__builtin_bit_cast(Groups, x.chunks).at[t / Across],
                                     weights.values[t % Across][t / Across]);
            }
            if (t >= lag) {
                int j = (t - lag) % Across;
                int group = (t - lag) / Across;
                Float4 scale = weights.scales[j][group];
                if constexpr (Input::scaled) {
                    scale *= x.scales[group];
                }
                add_scaled(sums[j], partial[t - lag], scale);
            }
            keep_order();
        }
    }

    template <class Rows>
    static DEVICE void write_sums(const Rows &rows, uint32_t first_row, uint32_t first_col,
                                  uint32_t lane, const Float4 (&sums)[Across])
    {
#pragma unroll
        for (int i = 0; i < 4 * Across; i++) {
            uint32_t col = first_col + i / 4 * CDNA3_FRAGMENT + lane % CDNA3_FRAGMENT;
            rows.element(first_row + lane / CDNA3_FRAGMENT * 4 + i % 4, col) = sums[i / 4][i % 4];
        }
    }

  private:
    uint32_t lane;
    ChunkFetcher<Across * planes> fetcher;
    ScaleReader scales;
    uint32_t scale_offsets[Across];
    uint32_t rows[planes]; // where in a fragment this lane's loads lie
    uint32_t chunks[planes];

    static DEVICE Float4 product(Word64 x, Word64 weights) { return Input::mfma(x, weights, 0.0F); }

    static DEVICE Float4 product(Chunk x, Chunk weights)
    {
        return Input::mfma(x.hi, weights.hi, product(x.lo, weights.lo));
    }
};
