// Any dtypes, strides, packing and scale blocks. Each element is loaded with a 64-bit address,
// widened and scaled on its own, and multiplied in fp32. The waves divide K in a fixed way.
#pragma once

#include "finish.hip"
#include "weights.hip"

// One row of x or of the weights, with its scales. A row that is absent reads as zeros.
class ScaledRow
{
  public:
    ScaledRow() = default;

    DEVICE ScaledRow(const cdna3_matrix &matrix, const cdna3_scale &scale, uint32_t expert,
                     uint32_t row, uint32_t k)
        : end(k), scales(address_of(scale.values, expert, divide(row, scale.block_rows), 0))
    {
        uint32_t row_in_tile = matrix.shuffled ? row % CDNA3_FRAGMENT : 0;
        values = address_of(matrix, expert, row - row_in_tile, 0) + row_in_tile * CDNA3_CHUNK_BYTES;
    }

    DEVICE float at(const cdna3_matrix &matrix, const cdna3_scale &scale, uint32_t k) const
    {
        if (k >= end) {
            return 0.0F;
        }
        float value = element(matrix, k);
        if (scale.values.address != 0) {
            uint64_t address = scales + divide(k, scale.block_k) * scale.values.stride_col;
            value *= load_scale(address, scale.values.dtype);
        }
        return value;
    }

  private:
    uint32_t end;
    uint64_t scales;
    uint64_t values;

    DEVICE float element(const cdna3_matrix &matrix, uint32_t k) const
    {
        if (matrix.dtype == GEMMRT_INT4 || matrix.dtype == GEMMRT_F4_E2M1) {
            uint32_t code = load_global<uint8_t>(values + k / 2) >> k % 2 * 4;
            uint32_t wide = matrix.dtype == GEMMRT_INT4 ? WidenInt4<bf16>::decode(code).x
                                                        : WidenE2m1<bf16>::decode(code).x;
            return __builtin_bit_cast(float, wide << 16);
        }
        uint32_t k_in_tile = k % CDNA3_FRAGMENT;
        uint64_t address =
            values + (matrix.shuffled ? uint64_t(k - k_in_tile) * CDNA3_FRAGMENT + k_in_tile
                                      : k * matrix.stride_col);
        return matrix.dtype == GEMMRT_F8_E4M3FNUZ
                   ? __builtin_amdgcn_cvt_f32_fp8(load_global<uint8_t>(address), 0)
                   : load_float(address, matrix.dtype);
    }
};

template <int TileM, int TileN, int Waves>
class GeneralProjection
{
    static_assert(TileM == CDNA3_FRAGMENT);
    static constexpr int across = TileN / CDNA3_FRAGMENT;
    static constexpr uint32_t mfma_k = CDNA3_WAVE / CDNA3_FRAGMENT;
    using Finish = Finisher<TileM, TileN, Waves>;

  public:
    static constexpr int lds_bytes = Finish::lds_bytes;

    static DEVICE void run(char *lds, const Params &, const Tile &tile)
    {
        Float4 sums[across] = {};
        multiply(sums, kernel_params<Params>(), tile);
        Thread thread;
        Finish(tile).template finish<Waves * CDNA3_WAVE, true>(
            lds, tile, [&](const auto &rows, int) {
                ByStep<fp8, across>::write_sums(rows, thread.wave * CDNA3_FRAGMENT, 0, thread.lane,
                                                sums);
            });
    }

  private:
    static DEVICE void multiply(Float4 (&sums)[across], const Params &params, const Tile &tile)
    {
        Thread thread;
        uint32_t lane_row = thread.lane % CDNA3_FRAGMENT;
        uint32_t x_row[] = {lane_row};
        find_x_rows(x_row, params, tile);
        ScaledRow x(params.x, params.x_scale, 0, x_row[0],
                    lane_row < tile.rows.count ? params.k : 0);
        ScaledRow weights[across];
#pragma unroll
        for (int j = 0; j < across; j++) {
            uint32_t row = Columns<TileN>(params, tile).row(j * CDNA3_FRAGMENT + lane_row);
            weights[j] = ScaledRow(params.weight, params.weight_scale, tile.rows.expert, row,
                                   row < params.n ? params.k : 0);
        }
        for (uint32_t first = thread.wave * mfma_k; first < params.k; first += Waves * mfma_k) {
            uint32_t k = first + thread.lane / CDNA3_FRAGMENT;
            float x_value = x.at(params.x, params.x_scale, k);
#pragma unroll
            for (int j = 0; j < across; j++) {
                float weight = weights[j].at(params.weight, params.weight_scale, k);
                sums[j] = __builtin_amdgcn_mfma_f32_16x16x4f32(weight, x_value, sums[j], 0, 0, 0);
            }
        }
    }
};
