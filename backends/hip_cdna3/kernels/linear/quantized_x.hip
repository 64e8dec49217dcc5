// The source of x in a fused kernel, which quantises it on its way to the LDS.
#pragma once

#include "activations.hip"
#include "quantizer.hip"

// The 16 values of f16 or bf16 from which a lane makes a chunk of fp8. Infinities, NaN and values
// that must be limited are rare, so a wave looks for them in its maxima before it deals with them.
class WideChunk
{
  public:
    DEVICE void take(Chunk first, Chunk second, uint32_t format)
    {
        words = __builtin_shufflevector(first, second, 0, 1, 2, 3, 4, 5, 6, 7);
        dtype = format;
    }

    // Before either of the others.
    DEVICE void scan() { top = largest_bits<uint16_t>(0); }

    // Of the finite values. With the bias, the others pass 0x7FFF and so lose.
    DEVICE float largest() const
    {
        uint16_t infinity = dtype == GEMMRT_F16 ? 0x7C00 : 0x7F80;
        return value_of(in_any_lane(top >= infinity) ? largest_bits<int16_t>(0x8000 - infinity)
                                                     : top);
    }

    DEVICE Chunk quantize(float inverse, float max) const
    {
        Run runs[] = {widen(words.lo, dtype) * inverse, widen(words.hi, dtype) * inverse};
        // Limiting changes nothing unless a value rounds past the limit. Overflow gives NaN's code.
        uint32_t codes = __builtin_amdgcn_cvt_pk_fp8_f32(__builtin_fabsf(value_of(top) * inverse),
                                                         max, 0, false);
        if (in_any_lane(uint8_t(codes) > uint8_t(codes >> 8))) {
#pragma unroll
            for (int i = 0; i < 2 * CDNA3_RUN; i++) {
                float value = runs[i / CDNA3_RUN][i % CDNA3_RUN];
                runs[i / CDNA3_RUN][i % CDNA3_RUN] =
                    value == value ? __builtin_amdgcn_fmed3f(value, -max, max) : value;
            }
        }
        Fp8Run bytes[] = {encode(runs[0], GEMMRT_F8_E4M3FNUZ), encode(runs[1], GEMMRT_F8_E4M3FNUZ)};
        return __builtin_bit_cast(Chunk, bytes);
    }

  private:
    Vector<uint32_t, CDNA3_RUN> words;
    uint32_t dtype;
    uint16_t top; // the largest magnitude's bits, infinities and NaN included

    static DEVICE bool in_any_lane(bool condition)
    {
        return __builtin_expect(__builtin_amdgcn_ballot_w64(condition) != 0, false);
    }

    DEVICE float value_of(uint16_t bits) const
    {
        return dtype == GEMMRT_F16 ? float(__builtin_bit_cast(_Float16, bits))
                                   : __builtin_bit_cast(float, uint32_t(bits) << 16);
    }

    // Magnitudes order as their bits do, two to an instruction.
    template <class Bits>
    DEVICE uint16_t largest_bits(uint16_t bias) const
    {
        using Pair = Vector<Bits, 2>;
        Pair pair = bias;
#pragma unroll
        for (int i = 0; i < CDNA3_RUN; i++) {
            uint32_t biased = (words[i] & 0x7FFF7FFF) + bias * 0x00010001U;
            pair = __builtin_elementwise_max(pair, __builtin_bit_cast(Pair, biased));
        }
        return max(pair.x, pair.y) - bias;
    }
};

// Each wave quantises its own steps of x. A pass takes eight rows, with eight lanes on each, so
// that the work shrinks with M. A scale takes two divisions, and all the lanes of a block would do
// the same ones. So the passes go in rounds, in which each lane divides for a different pass.
template <class Step, int Waves>
class QuantizedX
{
    static constexpr int row_lanes = Step::Layout::row_chunks;
    static constexpr int rows_per_pass = CDNA3_WAVE / row_lanes;
    static constexpr int passes = Step::rows / rows_per_pass;
    static constexpr int lane_k = CDNA3_STEP_K / row_lanes;
    static constexpr int round_passes = Step::groups == 1 ? passes : CDNA3_FINE_K / lane_k;
    static constexpr int rounds = passes / round_passes;

  public:
    struct Stage {
        Chunk chunks[2 * passes];
    };

    DEVICE QuantizedX(const Params &params, const Tile &tile, uint32_t lane_index)
        : lane(lane_index), rows(tile.rows.count),
          fetcher(params.x, 0, tile.rows.first, rows, {0, int(2 * params.k)})
    {
#pragma unroll
        for (int i = 0; i < 2 * passes; i++) {
            fetcher.aim(i, row(i / 2), lane % row_lanes * 2 + i % 2);
        }
    }

    // Finds the scales that cover whole rows. Every wave must call it.
    DEVICE void prepare(const Params &params, char *lds)
    {
        dtype = params.x.dtype;
        rule = params.quantizer;
        by_block = rule.block_k <= CDNA3_STEP_K;
        // Waited for here, or every step would wait for all its loads on account of this one.
        uint32_t given = rule.given_scale ? uniform(load_global<uint32_t>(rule.given_scale)) : 0;
#pragma unroll
        for (float &scale : row_scales) {
            scale = __builtin_bit_cast(float, given);
        }
        if (by_block || rule.given_scale) {
            return;
        }
        uint32_t wave = Thread().wave;
        float largest[rounds] = {};
        for (int k = int(wave * CDNA3_STEP_K); k < int(params.k); k += Waves * CDNA3_STEP_K) {
            Stage stage;
            fetch(stage, k);
#pragma unroll
            for (int round = 0; round < rounds; round++) {
                WideChunk wide[round_passes];
                largest[round] = max(largest[round], scan(wide, stage, round, row_lanes));
            }
        }
        using OfWaves = Vector<float, Waves>;
#pragma unroll
        for (int round = 0; round < rounds; round++) {
            lds_at<float>(lds, own_row(round) * sizeof(OfWaves) + 4 * wave) = largest[round];
        }
        sync_workgroup();
#pragma unroll
        for (int round = 0; round < rounds; round++) {
            OfWaves all = lds_at<OfWaves>(lds, own_row(round) * sizeof(OfWaves));
            row_scales[round] = scale_for(__builtin_reduce_max(all), rule);
        }
        sync_workgroup();
    }

    DEVICE void fetch(Stage &stage, int k) const { fetcher.fetch_all(stage.chunks, 2 * k); }

    DEVICE void write(const Stage &stage, char *lds) const
    {
        uint32_t chunk = lane % row_lanes;
        uint32_t block_lanes =
            Step::groups == 1 ? row_lanes : min<uint32_t>(rule.block_k / lane_k, row_lanes);
#pragma unroll
        for (int round = 0; round < rounds && has_rows(round * round_passes); round++) {
            WideChunk wide[round_passes];
            float largest = scan(wide, stage, round, block_lanes);
            float scale = by_block ? scale_for(largest, rule) : row_scales[round];
            Step::write_scale(lds, own_row(round), chunk * Step::groups / row_lanes, scale);
            float inverses[round_passes];
#pragma unroll
            for (int i = 0; i < round_passes; i++) {
                inverses[i] = from_lane(1.0F / scale, lane / round_passes * round_passes + i);
            }
#pragma unroll
            for (int i = 0, pass = round * round_passes; i < round_passes; i++, pass++) {
                if (has_rows(pass)) {
                    Step::Layout::write(lds, row(pass), chunk,
                                        wide[i].quantize(inverses[i], rule.max));
                }
            }
        }
    }

  private:
    uint32_t lane;
    uint32_t rows;
    uint32_t dtype;
    cdna3_quantizer rule;
    bool by_block;
    ChunkFetcher<2 * passes> fetcher;
    float row_scales[rounds];

    DEVICE uint32_t row(uint32_t pass) const { return pass * rows_per_pass + lane / row_lanes; }
    DEVICE uint32_t own_row(int round) const
    {
        return row(round * round_passes + lane % round_passes);
    }
    DEVICE bool has_rows(uint32_t pass) const { return pass == 0 || pass * rows_per_pass < rows; }

    // Returns the largest magnitude in the block of `lanes` lanes that this one divides for.
    DEVICE float scan(WideChunk (&wide)[round_passes], const Stage &stage, int round,
                      uint32_t lanes) const
    {
        float own = 0.0F;
#pragma unroll
        for (int i = 0, pass = round * round_passes; i < round_passes; i++, pass++) {
            wide[i].take(stage.chunks[2 * pass], stage.chunks[2 * pass + 1], dtype);
            if (has_rows(pass)) {
                wide[i].scan();
                float largest = largest_nearby(wide[i].largest(), lanes);
                own = int(lane % round_passes) == i ? largest : own;
            }
        }
        return own;
    }
};
