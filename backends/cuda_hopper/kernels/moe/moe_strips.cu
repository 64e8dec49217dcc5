// The products of a layer with 4-bit weights and a few tokens on each expert, whose time is that of
// reading the weights. A strip is 16 whole rows of them: one or two runs of memory, and so little
// work that all the CTAs can end together.
#include "strip_product.cuh"

struct Header {
    uint64_t barriers[MOE_STRIP_STAGES];
    uint32_t later_strips[MOE_STRIP_STAGES]; // the next for each stage
    Visit visit;
};
static_assert(sizeof(Header) <= MOE_STRIP_HEADER_BYTES);
static_assert(MOE_STRIP_STAGES == 2, "run_visit follows only the current strip and the next");

DEVICE Header &header()
{
    return *shared_at<Header>(0);
}

// The stage of the CTA's strip of that number: a barrier, each warp's sums, and the rows.
struct Stage {
    const moe_strip_params &p;
    uint32_t count;

    DEVICE uint32_t slot() const { return count % MOE_STRIP_STAGES; }
    DEVICE uint32_t parity() const { return count / MOE_STRIP_STAGES % 2; }
    DEVICE uint32_t full() const { return shared_base() + slot() * HOPPER_BARRIER_BYTES; }
    DEVICE uint32_t rows() const
    {
        return shared_base() + MOE_STRIP_HEADER_BYTES + slot() * p.stage_bytes;
    }
    DEVICE uint32_t sums(uint32_t warp) const
    {
        return rows() + MOE_STRIP_ROWS * p.stage_pitch + warp * MOE_STRIP_SUM_BYTES +
               lane_index() * 16;
    }

    // The warps take turns at the rows.
    DEVICE void load(uint32_t expert, uint32_t strip, uint32_t warp) const
    {
        if (strip >= p.strips || !elect_one()) {
            return;
        }
        if (warp == 0) {
            barrier_arrive_expecting(full(), MOE_STRIP_ROWS * p.weights.row_bytes);
        }
        const uint8_t *weights = p.weights.values + expert * p.weights.expert_bytes;
#pragma unroll 1
        for (uint32_t row = warp; row < HALF_ROWS; row += warp_count()) {
            const uint8_t *from = weights + first_half_row(p, strip, row) * p.weights.pitch;
            load_row(row, from);
            load_row(HALF_ROWS + row, from + p.half_rows * p.weights.pitch);
        }
    }

    DEVICE void load_row(uint32_t row, const uint8_t *from) const
    {
        bulk_load(rows() + row * p.stage_pitch, from, p.weights.row_bytes, full(),
                  HOPPER_EVICT_FIRST);
    }

    // For the last warp.
    DEVICE void add_other_sums(float *own) const
    {
#pragma unroll 4
        for (uint32_t warp = 0; warp < warp_count() - 1; warp++) {
            float others[4];
            load_shared4(sums(warp), others);
#pragma unroll
            for (int i = 0; i < 4; i++) {
                own[i] += others[i];
            }
        }
    }
};

// A strip is claimed three strips before it is multiplied, and loaded two before, so that nothing
// waits for memory's latency. More loads in flight only lengthen that.
template <typename Product>
DEVICE void run_visit(const moe_strip_params &p, uint32_t warp, Stage &stage)
{
    const Visit &visit = header().visit;
    const uint32_t expert = uniform(visit.expert);
    uint32_t strip = uniform(visit.first_strip);
    uint32_t next = strip + 1;
    uint32_t claimed = strip + 2;
#pragma unroll 1
    for (uint32_t i = 0; i < MOE_STRIP_STAGES; i++) {
        Stage{p, stage.count + i}.load(expert, strip + i, warp);
    }
    Product product(p, warp, visit, expert);
    const bool finishes = warp == warp_count() - 1;
    product.fetch_terms(strip, finishes);
    wait_for_previous_kernel();
    product.load_inputs();
#pragma unroll 1
    for (; strip < p.strips; stage.count++) {
        const auto terms = product.take_terms();
        if (threadIdx.x == 0) {
            header().later_strips[stage.slot()] = claimed;
            if (claimed < p.strips) {
                claimed = atomicAdd(claims_of(p, visit.tile), 1);
            }
        }
        product.fetch_terms(min(next, p.strips - 1), finishes);
        barrier_wait(stage.full(), stage.parity());
        float sums[4] = {};
        product.multiply(stage.rows(), terms, sums);
        store_shared4(stage.sums(warp), sums);
        __syncthreads();
        const uint32_t later = uniform(header().later_strips[stage.slot()]);
        stage.load(expert, later, warp);
        if (finishes) {
            stage.add_other_sums(sums);
            product.store(strip, terms, sums);
        }
        strip = next;
        next = later;
    }
}

// Keeps the memory busy while a product gets started. That needs no sorting: any rows of a chosen
// expert will do, as L2 serves whichever CTA claims them. For one warp.
DEVICE void prefetch_some(const moe_strip_params &p, const moe_strip_weights &weights)
{
    const uint32_t expert = find_expert(p.routing.choices, blockIdx.x % p.routing.choices.pairs);
    if (expert == NO_EXPERT) {
        return;
    }
    const uint32_t first = divide(blockIdx.x * (weights.rows - weights.early_rows), p.by_ctas);
    const uint8_t *from = weights.values + expert * weights.expert_bytes;
#pragma unroll 1
    for (uint32_t row = lane_index(); row < weights.early_rows; row += 32) {
        bulk_prefetch(from + (first + row) * weights.pitch, weights.row_bytes);
    }
}

template <typename Decoder, gemmrt_dtype WEIGHTS>
DEVICE void multiply_strips(const moe_strip_params &p)
{
    const uint32_t warp = warp_index();
    if (threadIdx.x < MOE_STRIP_STAGES) {
        barrier_init(Stage{p, threadIdx.x}.full(), 1);
    }
    publish_barrier_inits();
    // In this order, the second product may read the routing as soon as it starts.
    if (p.product.gated) {
        if (warp == warp_count() - 1) {
            prefetch_some(p, p.weights);
        }
        wait_for_previous_kernel();
    }
    let_next_kernel_start();
    Visit &visit = header().visit;
#pragma unroll 1
    for (Stage stage{p, 0};;) {
        if (warp == 0) {
            const TileFinder finder(p);
            const Visit found =
                finder.begin(stage.count == 0 ? finder.first() : finder.after(visit.tile));
            __syncwarp();
            if (lane_index() == 0) {
                visit = found;
            }
        }
        __syncthreads();
        if (uniform(visit.tile) == NO_TILE) {
            break;
        }
        run_visit<StripWarp<Decoder, WEIGHTS>>(p, warp, stage);
    }
    if (p.product.gated && warp == 0) {
        prefetch_some(p, p.next_weights);
    }
    // Even without work: the next launch takes the end of this one for the end of all before it.
    wait_for_previous_kernel();
}

#define DEFINE_KERNEL(name, weight_dtype, input_dtype, Decoder)                                    \
    extern "C" __global__ void __launch_bounds__(32 * MOE_STRIP_WARPS, 1)                          \
        gemmrt_moe_strips_##name(const __grid_constant__ moe_strip_params p)                       \
    {                                                                                              \
        multiply_strips<Decoder, weight_dtype>(p);                                                 \
    }

MOE_STRIP_FORMATS(DEFINE_KERNEL)
