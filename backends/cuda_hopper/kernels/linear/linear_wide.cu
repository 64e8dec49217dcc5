// The wide form, for 4-bit weights under many bf16 tokens. The scales go into the weights exactly,
// so the tensor cores keep the sums, and the workers have little to do but widen.
#include "cuda_hopper/kernels/linear/recast.cuh"
#include "cuda_hopper/kernels/linear/registers.cuh"
#include "cuda_hopper/kernels/linear/stores.cuh"
#include "cuda_hopper/kernels/linear/wide_weights.cuh"

constexpr int GROUPS = WIDEN_GROUPS_PER_BLOCK;

DEVICE void release_half(const Stage &stage, int half, bool releases = true)
{
    barrier_arrive_if(releases && lane_index() == 0, stage.barrier(half_empty(half)));
}

template <int TOKENS, bool BF16>
DEVICE void multiply_group(const linear_params &p, const Stage &stage, int group, uint32_t *weights,
                           float *sums)
{
    const MmaOperand<false> tokens(mma_place(stage.address(p) + p.tokens_offset));
    pin_words<8>(weights);
    mma_begin();
#pragma unroll
    for (int i = 0; i < 2; i++) {
        WidenedMma<TOKENS>::template issue<BF16>(
            sums, weights + 4 * i, tokens.descriptor(group / 2 * TOKENS, group % 2 * 2 + i), true);
    }
    mma_commit();
}

// Adds the product of one or more blocks. Each group is widened during the product before, and read
// during the one before that, even across blocks.
template <int TOKENS, bool SHARES, typename Weights>
DEVICE void add_blocks(const linear_params &p, Weights &source, Stage &stage, uint32_t blocks,
                       float *sums)
{
    uint32_t weights[2][8];
    barrier_wait(stage.barrier(half_full(0)), stage.parity);
    Group next = source.read(p, stage, 0);
    Stage previous = stage;
    uint32_t begun = 0;
    const auto add_block = [&](bool large_scales) {
        const Stage current = stage;
        begun++;
#pragma unroll
        for (int group = 0; group < GROUPS; group++) {
            mma_wait<1>(); // for the group before last, whose registers these are
            if (group == 1) {
                release_half(previous, 1, begun > 1);
            }
            source.widen(next, weights[group % 2]);
            if (large_scales) {
                source.apply_large_scales(group, weights[group % 2]);
            }
            if (SHARES && large_scales) {
                end_basic_block<0>(p.zero, group, nullptr); // or ptxas would read ahead, and spill
            }
            if (group == GROUPS / 2) {
                barrier_wait(stage.barrier(half_full(1)), stage.parity);
            } else if (group == GROUPS - 1) {
                stage.advance(p, 1);
                if (begun < blocks) { // else what is read goes unused
                    barrier_wait(stage.barrier(half_full(0)), stage.parity);
                }
            }
            next = source.read(p, stage, (group + 1) % GROUPS);
            multiply_group<TOKENS, !Weights::RECAST>(p, current, group, weights[group % 2], sums);
        }
        release_half(current, 0);
        previous = current;
    };
    // A test in each group would slow narrow tiles by up to a tenth.
#pragma unroll 1
    do {
        if (__builtin_expect(source.has_large_scales(), 0)) {
            add_block(true);
        } else {
#pragma unroll 1
            do {
                add_block(false);
            } while (begun < blocks && !source.has_large_scales());
        }
        mma_wait<0>(); // or ptxas would serialise the products
    } while (!Weights::RECAST && begun < blocks);
    pin_registers<TOKENS / 2>(sums);
    release_half(previous, 1);
}

// From the units of the recast operands to the real ones.
template <int TOKENS, bool SHARES>
DEVICE void undo_recasting(const linear_params &p, const Worker &worker,
                           const WideTile<SHARES> &tile, float *sums)
{
    const float of_strip = load_shared(tile.table(p) + WIDE_TABLE_STRIPS + worker.warp * 4);
#pragma unroll
    for (int patch = 0; patch < TOKENS / 16; patch++) {
        float of_tokens[4];
        load_shared4(tile.table(p) + patch * 64 + lane_index() % 4 * 16, of_tokens);
#pragma unroll
        for (int i = 0; i < 8; i++) {
            sums[patch * 8 + i] *= of_tokens[i / 4 * 2 + i % 2] * of_strip;
        }
    }
    pin_registers<TOKENS / 2>(sums);
    tile.table_slot().release(p, __float_as_uint(sums[TOKENS / 2 - 1]), WIDE_TABLE_EMPTY);
}

// Adds one or more blocks in bf16, rescaling the sums before each group: see SplitScale.
template <int TOKENS>
DEVICE void add_raw_blocks(const linear_params &p, const Worker &worker, Stage &stage,
                           uint32_t blocks, float *sums)
{
    const Int4Weights<true> source(worker);
    float2 rests = {1.0F, 1.0F};
#pragma unroll 1
    for (uint32_t step = 0; step < blocks * GROUPS; step++) {
        const uint32_t group = step % GROUPS;
        barrier_wait(stage.barrier(half_full(group / 2)), stage.parity);
        Group own = source.read(p, stage, group);
        const SplitScale first(widen(half_of(own.factors, 0), true));
        const SplitScale second(widen(half_of(own.factors, 1), true));
        own.factors = __byte_perm(first.power, second.power, 0x7632);
        uint32_t weights[8];
        source.widen(own, weights);
        multiply_rows<TOKENS / 2>({first.ratio_from(rests.x), second.ratio_from(rests.y)}, sums);
        rests = {first.rest, second.rest};
        multiply_group<TOKENS, true>(p, stage, group, weights, sums);
        mma_wait<0>();
        if (group == GROUPS - 1) {
            release_half(stage, 0);
            release_half(stage, 1);
            stage.advance(p, 1);
        }
    }
    multiply_rows<TOKENS / 2>(rests, sums);
}

// Among the first `blocks`.
DEVICE uint32_t count_raw(uint32_t marks, uint32_t blocks)
{
    return __popc(marks) * (blocks / 32) + __popc(marks & ((1U << blocks % 32) - 1));
}

// The blocks that the loader brings of a tile.
template <bool SHARES>
DEVICE Span loaded_span(const linear_params &p, const wide_params &wide,
                        const WideTile<SHARES> &tile)
{
    const Span span = tile.span(p, wide);
    return span.first > 0 && !Handover::was_found() ? Span{0, count_blocks(p)} : span;
}

// Sums that are to be given on stay in the units of the recast operands.
template <int TOKENS, typename Weights, bool SHARES>
DEVICE void multiply_tile(const linear_params &p, const wide_params &wide, const Worker &worker,
                          const WideTile<SHARES> &tile, Weights &source, Stage &stage, float *sums)
{
    const Span span = loaded_span(p, wide, tile);
    if constexpr (SHARES) {
        Handover(p, wide, blockIdx.z).take_if<TOKENS / 2>(span.first > 0, sums);
    }
    if constexpr (Weights::RECAST) {
        const uint32_t marks = __shfl_sync(ALL_LANES, tile.raw_blocks(p), 0);
        const uint32_t raw = count_raw(marks, span.first + span.count);
        const uint32_t recast = span.count - (raw - count_raw(marks, span.first));
        if (recast > 0) {
            add_blocks<TOKENS, SHARES>(p, source, stage, recast, sums);
        }
        if (tile.is_given_on(p, wide)) {
            tile.table_slot().release(p, marks, WIDE_TABLE_EMPTY);
            return;
        }
        undo_recasting<TOKENS>(p, worker, tile, sums);
        if (__builtin_expect(raw > 0, 0)) {
            add_raw_blocks<TOKENS>(p, worker, stage, raw, sums);
        }
    } else {
        add_blocks<TOKENS, SHARES>(p, source, stage, span.count, sums);
    }
}

DEVICE bool sends_tiles()
{
    return threadIdx.x % LINEAR_GROUP_THREADS == 0;
}

template <int TOKENS>
DEVICE void store_tile(const linear_params &p, const wide_params &wide, const CUtensorMap &y,
                       const Worker &worker, uint3 corner, const float *sums)
{
    if (sends_tiles()) {
        wait_for_tma_stores<0>();
    }
    sync_warpgroup(worker.group());
    uint32_t pairs[TOKENS / 4];
#pragma unroll
    for (int i = 0; i < TOKENS / 4; i++) {
        pairs[i] = narrow_pair<true>(sums[2 * i], sums[2 * i + 1]);
    }
    stage_by_token<TOKENS>(p, worker, pairs);
    fence_for_async_readers();
    sync_warpgroup(worker.group());
    if (sends_tiles()) {
        start_tma_store(y, corner, staging_of<TOKENS>(p, worker), wide.y_policy);
        commit_tma_stores();
    }
}

template <int TOKENS, typename Weights, bool SHARES>
DEVICE void run_wide_worker(const linear_params &p, const wide_params &wide, const CUtensorMap &y,
                            uint32_t cta_warp)
{
    Weights source(Worker(p, cta_warp));
    WideTile<SHARES> tile(p, wide);
    Stage stage;
    source.start(p, tile.row + Worker(p, cta_warp).row(), 0);
    if (sends_tiles()) {
        prefetch_map(y);
    }
    wait_for_set_up();

    for (bool more = true; more;) {
        // Found anew for each tile, or its addresses would be held in registers throughout.
        const Worker worker(p, cta_warp + (tile.row & p.zero));
        float sums[TOKENS / 2] = {};
        multiply_tile<TOKENS>(p, wide, worker, tile, source, stage, sums);
        const bool gives = tile.is_given_on(p, wide);
        if (gives) {
            Handover(p, wide, blockIdx.z + 1).give<TOKENS / 2>(sums);
        }
        Bias bias; // loaded only now, since the widest tiles have no register to hold it in
        bias.start(p, tile.row + worker.row(), true);
        const uint3 corner =
            make_uint3(tile.row + worker.row_group * LINEAR_GROUP_ROWS, tile.token, 0);
        more = tile.advance(p, wide);
        if (more) {
            source.start(p, tile.row + worker.row(), loaded_span(p, wide, tile).first);
        }
        if (!gives) {
            bias.add<TOKENS / 2>(p, Weights::FACTOR, sums);
        }
        // As one branch with the last, ptxas would move the sums, and spill.
        if (!SHARES || (!gives && p.zero == 0)) {
            store_tile<TOKENS>(p, wide, y, worker, corner, sums);
        }
    }
    if (sends_tiles()) {
        wait_for_tma_stores<0>();
    }
}

template <gemmrt_dtype WEIGHTS, int TOKENS, bool SHARES>
DEVICE void run_wide(const linear_params &p, const linear_maps &maps, const wide_params &wide,
                     const wide_maps &own_maps)
{
    using Weights = std::conditional_t<WEIGHTS == GEMMRT_INT4, Int4Weights<false>, Mxfp4Weights>;
    const uint32_t warp = warp_index();
    if (warp >= 4) {
        grow_registers<worker_registers(LINEAR_wide, 0, TOKENS)>();
        run_wide_worker<TOKENS, Weights, SHARES>(p, wide, own_maps.y, warp);
    } else {
        shrink_registers<LOADER_REGISTERS>();
        run_wide_loaders<Weights::RECAST, TOKENS, SHARES>(p, maps, wide, own_maps, warp);
    }
}

#define DEFINE_WIDE_KERNEL(name, weights, tokens, shares)                                          \
    extern "C" __global__ void __maxnreg__(launch_registers(LINEAR_wide, 0, tokens)) name(         \
        const __grid_constant__ linear_params params, const __grid_constant__ linear_maps maps,    \
        const __grid_constant__ wide_params wide, const __grid_constant__ wide_maps own_maps)      \
    {                                                                                              \
        run_wide<GEMMRT_##weights, tokens, shares>(params, maps, wide, own_maps);                  \
    }

// Sharing has kernels of its own, since its code would cost whole tiles up to 5%.
#define DEFINE_WIDE_KERNELS(form, weights, x, run, tokens)                                         \
    DEFINE_WIDE_KERNEL(linear_##form##_##weights##_##x##_##run##_##tokens, weights, tokens, false) \
    DEFINE_WIDE_KERNEL(linear_##form##_##weights##_##x##_##run##_##tokens##_sharing, weights,      \
                       tokens, true)

LINEAR_WIDE_KERNELS(DEFINE_WIDE_KERNELS)

extern "C" __global__ void __maxnreg__(40)
    linear_recast(const __grid_constant__ linear_params p, const __grid_constant__ linear_maps,
                  const __grid_constant__ wide_params wide)
{
    let_next_kernel_start();
    if (blockIdx.x < wide.recast.strips) {
        recast_scales(p, wide.recast, blockIdx.x);
    } else {
        const uint32_t turn = blockIdx.x - wide.recast.strips;
        recast_token(p, wide.recast, wide.backwards ? p.m - 1 - turn : turn);
    }
}
