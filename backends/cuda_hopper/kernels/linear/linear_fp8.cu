#include "cuda_hopper/kernels/linear/linear.cuh"

LINEAR_FP8_KERNELS(DEFINE_LINEAR_KERNEL)

// Memory starts on the first stages of the product's CTAs while they are still being launched.
DEVICE void prefetch_first_stages(const linear_params &p, const CUtensorMap &map)
{
    const uint32_t cta = blockIdx.y * gridDim.x + blockIdx.x;
    if (cta < p.early_ctas) {
        const uint32_t tile = divide(cta, p.by_splits);
        const uint32_t first = span_of_split(p, cta - tile * p.splits).first;
#pragma unroll 1
        for (uint32_t block = first; block < first + p.early_blocks; block++) {
            tma_prefetch(map, make_uint3(block * LINEAR_BLOCK, tile * p.tile_rows, 0),
                         p.weight_policy);
        }
    }
}

// The first launch of the chained form. The grid is runs of tokens by spans of K. A team keeps to
// one token, and takes two adjacent blocks at a time, with the next two in flight.
template <bool BF16, int RUN>
DEVICE void quantize_into_workspace(const linear_params &p, const linear_maps &maps)
{
    using Team = TeamBlocks<BF16, RUN, 2>;
    const linear_quantization &q = p.quantization;
    let_next_kernel_start();
    const uint32_t team = threadIdx.x / LINEAR_TEAM;
    const uint32_t own_token = team & ((1 << q.token_bits) - 1);
    const uint32_t token = (blockIdx.x << q.token_bits) + own_token;
    const uint32_t step = (LINEAR_QUANTIZER_THREADS / LINEAR_TEAM >> q.token_bits) * 2;
    const uint32_t end = token < p.m ? min((blockIdx.y + 1) * q.cta_blocks * LINEAR_BLOCK, p.k) : 0;
    const auto load = [&](uint32_t block) {
        const uint32_t column = block * LINEAR_BLOCK + Team::member() * Team::PIECE;
        Team blocks;
        load_pieces(p.x.data + token * p.x.stride_row + column * 2, LINEAR_BLOCK / 2, end - column,
                    &blocks.pieces[0][0]);
        return blocks;
    };
    uint32_t block = blockIdx.y * q.cta_blocks + (team >> q.token_bits) * 2;
    Team blocks = load(block);
    const uint32_t warp = warp_index();
    if (warp == 0 && elect_one()) {
        prefetch_first_stages(p, maps.weight);
    }
    __syncwarp();
    if (q.scales != LINEAR_SCALE_EACH_BLOCK) {
        find_token_scales<BF16>(p, blockIdx.x << q.token_bits, warp, LINEAR_QUANTIZER_THREADS / 32,
                                [] { __syncthreads(); });
    }

    const ScaleRule rule(q);
    const uint32_t tile_tokens = 1 << q.tile_token_bits;
    const uint32_t place = token & (tile_tokens - 1);
    uint8_t *record = quantized_record(p, token >> q.tile_token_bits, block);
#pragma unroll 1
    for (; __any_sync(ALL_LANES, block * LINEAR_BLOCK < end); block += step) {
        const Team next = load(block + step);
        const auto [scale, inverse] = find_scale(q, rule, blocks, own_token);
#pragma unroll
        for (int i = 0; i < 2; i++) {
            uint2 halves[2];
            blocks.encode(q, i, inverse, halves);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                store_global_if((block + i) * LINEAR_BLOCK < end,
                                record +
                                    (i * p.tokens.bytes + (Team::code_byte(place) ^ half * 64)),
                                halves[half]);
            }
        }
        if (Team::keeps_scale() && (block + Team::own_block()) * LINEAR_BLOCK < end) {
            const uint32_t byte = Team::own_block() * p.tokens.bytes + tile_tokens * LINEAR_BLOCK +
                                  Team::scale_byte(place, tile_tokens);
            *reinterpret_cast<float *>(record + byte) = scale;
        }
        record += step * p.tokens.bytes;
        blocks = next;
    }
}

#define DEFINE_QUANTIZER(x, run)                                                                   \
    extern "C" __global__ void __maxnreg__(QUANTIZER_REGISTERS) linear_quantize_##x##_##run(       \
        const __grid_constant__ linear_params params, const __grid_constant__ linear_maps maps)    \
    {                                                                                              \
        quantize_into_workspace<GEMMRT_##x == GEMMRT_BF16, run>(params, maps);                     \
    }

LINEAR_QUANTIZERS(DEFINE_QUANTIZER)
