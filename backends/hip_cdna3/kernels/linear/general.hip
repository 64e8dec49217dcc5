// Any dtypes, strides, packing and scale blocks. Each element is loaded with a 64-bit address,
// widened and scaled on its own, and multiplied in fp32. The waves divide K in a fixed way.
#pragma once

#include "finish.hip"
#include "weights.hip"

template <int TileM, int TileN, int Waves>
class GeneralProjection
{
    static_assert(TileM == CDNA3_FRAGMENT);
    static constexpr int across = TileN / CDNA3_FRAGMENT;
    static constexpr uint32_t mfma_k = CDNA3_WAVE / CDNA3_FRAGMENT;
    using Finish = Finisher<TileM, TileN, Waves>;

  public:
    static constexpr int lds_bytes = Finish::lds_bytes;

    static DEVICE void run(char *lds, const Tile &tile)
    {
        Thread thread;
        uint32_t lane_row = thread.lane % CDNA3_FRAGMENT;
        uint32_t x_row[] = {lane_row};
        find_x_rows(x_row, kernel_params<Params>(), tile);
        Columns<TileN> columns(kernel_params<Params>(), tile);
        uint32_t end = kernel_params<Params>().k;
        Float4 sums[across] = {};
        for (uint32_t first = thread.wave * mfma_k; first < end; first += Waves * mfma_k) {
            uint32_t k = first + thread.lane / CDNA3_FRAGMENT;
            const Params &params = kernel_params<Params>();
            float x = k < end && lane_row < tile.rows.count
                          ? scaled_element(params.x, params.x_scale, 0, x_row[0], k)
                          : 0.0F;
#pragma unroll
            for (int j = 0; j < across; j++) {
                const Params &again = kernel_params<Params>();
                uint32_t row = columns.row(j * CDNA3_FRAGMENT + lane_row);
                float weight =
                    k < end && row < columns.n
                        ? scaled_element(again.weight, again.weight_scale, tile.rows.expert, row, k)
                        : 0.0F;
                sums[j] = __builtin_amdgcn_mfma_f32_16x16x4f32(weight, x, sums[j], 0, 0, 0);
            }
        }
        Finish(tile).template finish<Waves * CDNA3_WAVE, true>(
            lds, tile, [&](const auto &rows, int) {
                ByStep<fp8, across>::write_sums(rows, thread.wave * CDNA3_FRAGMENT, 0, thread.lane,
                                                sums);
            });
    }

  private:
    static DEVICE float nibble_value(uint32_t code, uint32_t dtype)
    {
        uint32_t wide = dtype == GEMMRT_INT4 ? WidenInt4<bf16>::decode(code).x
                                             : WidenE2m1<bf16>::decode(code).x;
        return __builtin_bit_cast(float, wide << 16);
    }

    static DEVICE float element(const cdna3_matrix &matrix, uint32_t expert, uint32_t row,
                                uint32_t k)
    {
        if (matrix.dtype == GEMMRT_INT4 || matrix.dtype == GEMMRT_F4_E2M1) {
            uint32_t byte = load_global<uint8_t>(address_of(matrix, expert, row, k / 2));
            return nibble_value(byte >> k % 2 * 4, matrix.dtype);
        }
        uint64_t address = address_of(matrix, expert, row, k);
        if (matrix.shuffled) {
            uint32_t row_in_tile = row % CDNA3_FRAGMENT;
            uint32_t k_in_tile = k % CDNA3_FRAGMENT;
            address = address_of(matrix, expert, row - row_in_tile, k_in_tile) +
                      uint64_t(k - k_in_tile + row_in_tile) * CDNA3_FRAGMENT;
        }
        return matrix.dtype == GEMMRT_F8_E4M3FNUZ
                   ? __builtin_amdgcn_cvt_f32_fp8(load_global<uint8_t>(address), 0)
                   : load_float(address, matrix.dtype);
    }

    static DEVICE float scaled_element(const cdna3_matrix &matrix, const cdna3_scale &scale,
                                       uint32_t expert, uint32_t row, uint32_t k)
    {
        return element(matrix, expert, row, k) * load_scale(scale, expert, row, k);
    }
};
