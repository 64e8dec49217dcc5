// The vector form, for 4-bit weights under one token. It has no loaders and no ring: CTAs are
// small, many share an SM, and each warp sends for all its bytes as it starts.
//
// A warp takes a few pieces of K, in every row of the tile. An MMA takes a piece of two rows, with
// a group of weights in each of its own rows, and the same group of x in that column. The sums are
// on its diagonal.
#include "cuda_hopper/kernels/linear/strip_product.cuh"
#include "cuda_hopper/kernels/linear/vector_params.h"

template <gemmrt_dtype WEIGHTS, bool BF16, int RUN, int ROWS, int PIECES>
class VectorWarp
{
  public:
    using Product = StripProduct<WEIGHTS, BF16, RUN, 1>;

    // Every instruction here delays all the warps behind it, so only one that meets the end of K
    // checks its loads.
    DEVICE VectorWarp(const vector_params &p, uint32_t first_row)
        : own(shared_base() + threadIdx.x / 32 * vector_warp_bytes(ROWS))
    {
        const uint32_t first_k = threadIdx.x / 32 * SPAN;
        if (__builtin_expect(first_k + SPAN <= p.k, 1)) {
            load<true>(p, first_row, first_k);
        } else {
            load<false>(p, first_row, first_k);
        }
    }

    DEVICE void multiply() const
    {
        typename Product::Tokens x[PIECES];
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            pair_as_nibbles(x_words[i], x[i][0]);
        }
        uint32_t scales[PAIRS];
        uint32_t largest = 0;
#pragma unroll
        for (int pair = 0; pair < PAIRS; pair++) {
            scales[pair] = scale_bits[2 * pair] + (scale_bits[2 * pair + 1] << 16);
            largest = __vmaxu2(largest, scales[pair]);
            pair + 1 < PAIRS ? wait_for_copy_groups<1>() : wait_for_copy_groups<0>();
            __syncwarp();
            multiply_pair(pair, x, Product::prepare(scales[pair]), Product::add);
        }
        // Starting again keeps this rare case out of the usual one's way.
        if (RUN == 0 && __builtin_expect(FoldedScales::any_pair_large(largest), 0)) {
#pragma unroll
            for (int pair = 0; pair < PAIRS; pair++) {
                multiply_pair(pair, x, scales[pair], Product::add_with_large_scales);
            }
        }
    }

    // Where a warp leaves the sums of a pair of rows, for one group of the pieces.
    static DEVICE uint32_t sums_place(uint32_t pair, uint32_t group)
    {
        return ROWS * VECTOR_ROW_BYTES + (pair * VECTOR_PIECE_GROUPS + group) * 8;
    }

  private:
    static constexpr int PAIRS = ROWS / 2;
    static_assert(PAIRS <= 2, "multiply lets only one pair be on its way");
    static constexpr int SPAN = PIECES * VECTOR_PIECE;

    // A lane brings the weights and the scale of one group. Past the end of K, x and the scales
    // are zero bits, and the weights any.
    template <bool WHOLE>
    DEVICE void load(const vector_params &p, uint32_t first_row, uint32_t first_k)
    {
        const uint32_t x_k = first_k + lane_index() * 8;
        const uint8_t *x = p.x + x_k * 2;
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            x_words[i] =
                load_global4_if(WHOLE || x_k + i * VECTOR_PIECE < p.k, x + i * VECTOR_PIECE * 2);
        }
        const uint32_t k = first_k + min(lane_index(), SPAN / GROUP - 1) * GROUP;
        const bool loads = WHOLE || k < p.k;
        const uint32_t scale = first_row * p.scale_pitch +
                               scale_column<Product::E8M0>(k, p.block_k) * (Product::E8M0 ? 1 : 2);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            scale_bits[i] =
                load_scale_if<Product::E8M0>(loads, p.scales + (scale + i * p.scale_pitch));
        }
        // Loads return in order, so the weights go last. ptxas would put them first, but for this
        // store, which never runs.
        store_global_if(p.k == 0, const_cast<uint8_t *>(x), {});
        const uint8_t *weights = p.weights + uint64_t{first_row} * p.weight_pitch + k / 2;
#pragma unroll
        for (int i = 0; i < ROWS; i++, weights += p.weight_pitch) {
            stream_chunk_if(loads, row_place(i), weights, HOPPER_EVICT_FIRST);
            if (i % 2 == 1) {
                commit_copies();
            }
        }
    }

    DEVICE uint32_t row_place(int row) const
    {
        return own + lane_index() * 16 + row * VECTOR_ROW_BYTES;
    }

    template <typename Add>
    DEVICE void multiply_pair(int pair, const typename Product::Tokens *x, uint32_t scales,
                              Add add) const
    {
        const uint32_t group = lane_index() / 4;
        uint32_t rows[2][VECTOR_MOST_PIECES];
        load_matrices(row_place(2 * pair), rows[0]);
        load_matrices(row_place(2 * pair + 1), rows[1]);
        float sums[4] = {};
#pragma unroll
        for (int i = 0; i < PIECES; i++) {
            const uint32_t codes[2] = {rows[0][i], rows[1][i]};
            add(codes, x[i], __shfl_sync(ALL_LANES, scales, i * VECTOR_PIECE_GROUPS + group), sums);
        }
        const bool odd = group % 2 != 0;
        store_shared2_if(lane_index() % 4 == group / 2, own + sums_place(pair, group),
                         make_float2(odd ? sums[1] : sums[0], odd ? sums[3] : sums[2]));
    }

    const uint32_t own;
    uint4 x_words[PIECES];
    uint32_t scale_bits[ROWS];
};

// Of a pair of rows, over all the warps. Eight lanes share it, and the odd ones get the second
// row's.
template <int ROWS>
DEVICE float add_up_pair(uint32_t sums)
{
    constexpr int BATCH = 4;
    const uint32_t warps = blockDim.x / 32;
    float2 totals = {};
#pragma unroll 1
    for (uint32_t first = 0; first < warps; first += BATCH) {
        float2 parts[BATCH] = {};
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
            if (first + i < warps) {
                parts[i] = load_shared2(sums + (first + i) * vector_warp_bytes(ROWS));
            }
        }
        totals.x += (parts[0].x + parts[1].x) + (parts[2].x + parts[3].x);
        totals.y += (parts[0].y + parts[1].y) + (parts[2].y + parts[3].y);
    }
    const bool odd = lane_index() % 2 != 0;
    float total = odd ? totals.y : totals.x;
    total += __shfl_xor_sync(ALL_LANES, odd ? totals.x : totals.y, 1);
    total += __shfl_xor_sync(ALL_LANES, total, 2);
    return total + __shfl_xor_sync(ALL_LANES, total, 4);
}

template <gemmrt_dtype WEIGHTS, bool BF16, int RUN, int ROWS, int PIECES>
DEVICE void run_vector(const vector_params &p)
{
    using Warp = VectorWarp<WEIGHTS, BF16, RUN, ROWS, PIECES>;
    const uint32_t first_row = min(blockIdx.x * ROWS, p.last_row);
    const Warp warp(p, first_row);
    const uint32_t pair = threadIdx.x / VECTOR_PIECE_GROUPS;
    const uint32_t group = threadIdx.x % VECTOR_PIECE_GROUPS;
    const uint32_t row = first_row + 2 * pair + group;
    const bool stores = pair < ROWS / 2 && group < 2;
    uint32_t bias = ABSENT_BIAS;
    if (p.bias.bytes != 0 && stores) {
        bias = load_bias(p.bias, p.bias.data + row * p.bias.stride_row);
    }
    warp.multiply();
    __syncthreads();
    if (threadIdx.x >= 32) {
        return;
    }
    const float total =
        add_up_pair<ROWS>(shared_base() + Warp::sums_place(min(pair, ROWS / 2 - 1), group));
    if (stores) {
        p.y[row] =
            narrow_pair<BF16>(fmaf(total, Warp::Product::FACTOR, bias_value(p.bias, bias)), 0.0F);
    }
    if (p.next_bytes != 0 && threadIdx.x == 0) {
        prefetch_next_weights(p.next_weights, p.next_bytes);
    }
}

#define DEFINE_VECTOR_KERNEL(weights, x, run, rows, pieces)                                        \
    extern "C" __global__ void __maxnreg__(VECTOR_REGISTERS)                                       \
        linear_vector_##weights##_##x##_##rows##_##pieces(                                         \
            const __grid_constant__ vector_params params)                                          \
    {                                                                                              \
        run_vector<GEMMRT_##weights, GEMMRT_##x == GEMMRT_BF16, run, rows, pieces>(params);        \
    }

LINEAR_VECTOR_KERNELS(DEFINE_VECTOR_KERNEL)
