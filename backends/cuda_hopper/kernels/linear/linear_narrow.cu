// The narrow form, for 4-bit weights under few tokens, where widening is all the work. A stage
// holds two blocks. A warp takes the strips of its row group, of one block at a time.
#include "cuda_hopper/kernels/linear/loaders.cuh"
#include "cuda_hopper/kernels/linear/strip_product.cuh"

constexpr int STRIPS = 2;           // of a row group, but the last may have one
constexpr int QUAD_BYTES = 32 * 16; // a warp's sums of a strip and eight tokens

// The token that stands in a column of an MMA. Neighbours read x together, and the swizzle puts
// tokens that are four apart in different banks.
DEVICE uint32_t token_of_column(uint32_t column)
{
    return column / 2 + column % 2 * 4;
}

// Each of the four lanes that share rows fetches the scales of one of a block's groups, a turn
// ahead. Past the end they are zero bits. The host has checked that all lie within 2 GiB.
template <bool E8M0, int LIVE>
class GroupScales
{
  public:
    DEVICE GroupScales(const linear_params &p, uint32_t row, uint32_t block, uint32_t end_block)
        : k(block * LINEAR_BLOCK + lane_index() % 4 * GROUP),
          end(min(end_block * LINEAR_BLOCK, p.k))
    {
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            rows[i] = min(row + 8 * i, p.n - 1) * static_cast<uint32_t>(p.scale.stride_row);
        }
        fetch(p);
    }

    // For each strip, with the first row's in the low half.
    DEVICE void take(const linear_params &p, uint32_t (&pairs)[LIVE])
    {
#pragma unroll
        for (int i = 0; i < LIVE; i++) {
            pairs[i] = __byte_perm(fetched[2 * i], fetched[2 * i + 1], 0x5410);
        }
        fetch(p);
    }

  private:
    static constexpr int ROWS = 2 * LIVE; // of a lane, eight apart

    DEVICE void fetch(const linear_params &p)
    {
        const uint8_t *column = p.scale.data + scale_column<E8M0>(k, p.scale.block_k) *
                                                   static_cast<uint32_t>(p.scale.stride_k);
#pragma unroll
        for (int i = 0; i < ROWS; i++) {
            fetched[i] = load_scale_if<E8M0>(k < end, column + rows[i]);
        }
        k += p.turns * LINEAR_BLOCK;
    }

    uint32_t rows[ROWS];
    uint32_t fetched[ROWS];
    uint32_t k;
    const uint32_t end;
};

// A lane's view of one block of a stage. x comes as panels of 64 of K.
template <int EIGHTS>
class BlockReader
{
  public:
    struct Group {
        uint32_t codes[2 * STRIPS];
        uint32_t x[EIGHTS][4];
    };

    DEVICE BlockReader(const linear_params &p, uint32_t first_row, uint32_t block)
    {
        const uint32_t lane = lane_index();
        weights = (first_row + lane) * 128 + (block * 4 ^ lane % 8) * 16;
#pragma unroll
        for (int i = 0; i < 2 * EIGHTS; i++) {
            const uint32_t token = min(i / 2 * 8 + token_of_column(lane / 4), p.m - 1);
            const uint32_t line = (2 * block + i % 2) * p.m + token;
            tokens[i / 2][i % 2] = p.tokens_offset + line * 128 + (lane % 4 ^ line % 8) * 16;
            asm volatile("" : "+r"(tokens[i / 2][i % 2]));
        }
        asm volatile("" : "+r"(weights)); // or these would be worked out again in every step
    }

    DEVICE Group read(uint32_t stage, int group) const
    {
        Group own;
        load_matrices(stage + (weights ^ group * 16), own.codes);
#pragma unroll
        for (int eight = 0; eight < EIGHTS; eight++) {
            const uint32_t panel = group < 2 ? tokens[eight][0] : tokens[eight][1];
            pair_as_nibbles(load_shared4(stage + (panel ^ group % 2 * 64)), own.x[eight]);
        }
        return own;
    }

  private:
    uint32_t weights;
    uint32_t tokens[EIGHTS][2];
};

// Adds a block of the first LIVE strips.
template <typename Product, int RUN, int EIGHTS, int LIVE>
DEVICE void add_block(const BlockReader<EIGHTS> &reader, uint32_t stage, uint32_t (&scales)[LIVE],
                      float (&sums)[STRIPS][4 * EIGHTS])
{
    const auto add_group = [&](int group, auto add) {
        const auto operands = reader.read(stage, group);
#pragma unroll
        for (int i = 0; i < LIVE; i++) {
            add(operands.codes + 2 * i, operands.x, __shfl_sync(ALL_LANES, scales[i], group, 4),
                sums[i]);
        }
    };
    if (RUN == 0 &&
        __builtin_expect(FoldedScales::any_pair_large(__vmaxu2(scales[0], scales[LIVE - 1])), 0)) {
#pragma unroll 1
        for (int group = 0; group < WIDEN_GROUPS_PER_BLOCK; group++) {
            add_group(group, Product::add_with_large_scales);
        }
        return;
    }
#pragma unroll
    for (uint32_t &pair : scales) {
        pair = Product::prepare(pair);
    }
    // As the registers allow.
    constexpr int UNROLLED = RUN == 0 || EIGHTS <= 2 ? WIDEN_GROUPS_PER_BLOCK : 1;
#pragma unroll UNROLLED
    for (int group = 0; group < WIDEN_GROUPS_PER_BLOCK; group++) {
        add_group(group, Product::add);
    }
}

// From the sums of all turns and K splits to y, in a fixed order. The first two turns collect a
// strip each, and send it to the split that owns it. The places and the bias are found while the
// first loads are on their way.
template <bool BF16, int EIGHTS>
class NarrowStore
{
  public:
    static constexpr uint32_t STRIP_BYTES = EIGHTS * QUAD_BYTES;

    DEVICE NarrowStore(const linear_params &p, uint32_t row_group, uint32_t turn) : p(p)
    {
        const uint32_t strip = row_group * STRIPS + turn;
        const uint32_t slot = divide(strip, p.by_splits);
        const uint32_t lane = shared_base() + lane_index() * 16;
        const uint32_t token = token_of_column(lane_index() / 4);
        const uint32_t row = strip * LINEAR_STRIP + lane_index() % 4 * 2;
        owner = strip - slot * p.splits;
        parked = lane + p.sums_offset + (row_group * p.turns + turn) * STRIPS * STRIP_BYTES;
        collected = parked - turn * STRIP_BYTES;
        inbox = lane + p.inbox_offset + slot * (p.splits - 1) * STRIP_BYTES;
        y = p.y.data + token * p.y.stride_row + (blockIdx.z * p.tile_rows + row) * 2;
        rows_left = min(p.n - blockIdx.z * p.tile_rows, p.tile_rows) - row;
        tokens_left = p.m - token;
        eight_bytes = 8 * p.y.stride_row;
        has_bias = p.bias.bytes;
        bias.start(p, blockIdx.z * p.tile_rows + strip * LINEAR_STRIP + lane_index() / 4, true);
        asm volatile(""
                     : "+r"(parked), "+r"(collected), "+r"(inbox), "+l"(y), "+l"(eight_bytes),
                       "+r"(rows_left), "+r"(tokens_left), "+r"(has_bias));
    }

    DEVICE void park(const float (&sums)[STRIPS][4 * EIGHTS]) const
    {
#pragma unroll
        for (int i = 0; i < STRIPS * EIGHTS; i++) {
            store_shared4(parked + i * QUAD_BYTES, sums[i / EIGHTS] + i % EIGHTS * 4);
        }
    }

    DEVICE void collect(float factor) const
    {
        float totals[4 * EIGHTS] = {};
        add<STRIPS * STRIP_BYTES, 4>(collected, p.turns, totals);
        if (p.splits > 1) {
            const uint32_t full = shared_base() + LINEAR_INBOX_FULL;
            if (owner != blockIdx.x) {
                const uint32_t sender = blockIdx.x - (blockIdx.x > owner ? 1 : 0);
#pragma unroll
                for (int i = 0; i < EIGHTS; i++) {
                    send_to_rank(address_in_rank(inbox + sender * STRIP_BYTES, owner) +
                                     i * QUAD_BYTES,
                                 totals + 4 * i, address_in_rank(full, owner));
                }
                return;
            }
            barrier_wait(full, 0);
            add<STRIP_BYTES, 3>(inbox, p.splits - 1, totals);
        }
#pragma unroll
        for (int i = 0; i < 4 * EIGHTS; i++) {
            totals[i] *= factor;
        }
        if (has_bias != 0) {
            bias.add<4 * EIGHTS>(p, 1.0F, totals);
        }
        store(totals);
    }

  private:
    template <int DISTANCE, int BATCH>
    static DEVICE void add(uint32_t from, uint32_t parts, float *totals)
    {
#pragma unroll 1
        for (uint32_t first = 0; first < parts; first += BATCH, from += BATCH * DISTANCE) {
            float values[BATCH][4 * EIGHTS] = {};
#pragma unroll
            for (int i = 0; i < BATCH * EIGHTS; i++) {
                load_shared4_if(first + i / EIGHTS < parts,
                                from + i / EIGHTS * DISTANCE + i % EIGHTS * QUAD_BYTES,
                                values[i / EIGHTS] + i % EIGHTS * 4);
            }
#pragma unroll
            for (int i = 0; i < BATCH * 4 * EIGHTS; i++) {
                totals[i % (4 * EIGHTS)] += values[i / (4 * EIGHTS)][i % (4 * EIGHTS)];
            }
        }
    }

    // Turned, a lane has two adjacent rows in either half of the strip, for a token of each eight.
    DEVICE void store(const float *totals) const
    {
#pragma unroll
        for (int i = 0; i < 2 * EIGHTS; i++) {
            const uint32_t pair =
                transpose_matrix(narrow_pair<BF16>(totals[2 * i], totals[2 * i + 1]));
            if (rows_left > i % 2 * 8 && tokens_left > i / 2 * 8) {
                __stwb(reinterpret_cast<uint32_t *>(y + i / 2 * eight_bytes + i % 2 * 16), pair);
            }
        }
    }

    const linear_params &p;
    uint32_t owner;
    uint32_t parked;
    uint32_t collected;
    uint32_t inbox;
    uint8_t *y;
    int64_t eight_bytes; // of y
    uint32_t has_bias;   // held, since reading a parameter at the end can miss the cache
    Bias bias;
    int32_t rows_left;
    int32_t tokens_left;
};

template <typename Product, bool BF16, int RUN, int EIGHTS, int LIVE>
DEVICE void run_narrow_worker(const linear_params &p, uint32_t row_group, uint32_t turn)
{
    const uint32_t first_row = row_group * STRIPS * LINEAR_STRIP;
    const uint32_t row = blockIdx.z * p.tile_rows + first_row + lane_index() / 4;
    const Span span = span_of_split(p, blockIdx.x);
    GroupScales<Product::E8M0, LIVE> scales(p, row, 2 * span.first + turn,
                                            2 * (span.first + span.count));
    if (p.splits > 1) {
        cluster_arrive();
    }
    const BlockReader<EIGHTS> reader(p, first_row, turn % 2);
    const NarrowStore<BF16, EIGHTS> output(p, row_group, turn);
    wait_for_set_up();

    float sums[STRIPS][4 * EIGHTS] = {};
    wake_tensor_cores(p.zero, sums[0]);
    Stage stage = {turn / 2};
#pragma unroll 1
    for (uint32_t step = turn / 2; step < span.count; step += p.turns / 2) {
        uint32_t own_scales[LIVE];
        scales.take(p, own_scales);
        barrier_wait(stage.barrier(LINEAR_TOKENS_FULL), stage.parity);
        barrier_wait(stage.barrier(LINEAR_WEIGHTS_FULL), stage.parity);
        add_block<Product, RUN>(reader, stage.address(p), own_scales, sums);
        stage.release(p, __float_as_uint(sums[0][0]) | __float_as_uint(sums[0][4 * EIGHTS - 1]));
        stage.advance(p, p.turns / 2);
    }
    output.park(sums);
    sync_workers_and_inboxes(p);
    if (turn < STRIPS) {
        output.collect(Product::FACTOR);
    }
}

template <gemmrt_dtype WEIGHTS, bool BF16, int RUN, int EIGHTS>
DEVICE void run_narrow(const linear_params &p, uint32_t warp)
{
    using Product = StripProduct<WEIGHTS, BF16, RUN, EIGHTS>;
    const uint32_t turn = divide(warp, p.by_row_groups);
    // Warps go to the four schedulers in turn, and each should get some of the last, lighter group.
    const uint32_t mask = p.row_groups == 2 || p.row_groups == 4 ? p.row_groups - 1 : 0;
    const uint32_t row_group = (warp - turn * p.row_groups) ^ (warp / 4 & mask);
    if ((row_group * STRIPS + 1) * LINEAR_STRIP < p.tile_rows) {
        run_narrow_worker<Product, BF16, RUN, EIGHTS, STRIPS>(p, row_group, turn);
    } else {
        run_narrow_worker<Product, BF16, RUN, EIGHTS, 1>(p, row_group, turn);
    }
}

#define DEFINE_NARROW_KERNEL(form, weights, x, run, tokens)                                        \
    extern "C" __global__ void __launch_bounds__(                                                  \
        LINEAR_GROUP_THREADS + linear_most_groups(LINEAR_narrow, run, tokens) * 32, 1)             \
        linear_##form##_##weights##_##x##_##run##_##tokens(                                        \
            const __grid_constant__ linear_params params,                                          \
            const __grid_constant__ linear_maps maps)                                              \
    {                                                                                              \
        const uint32_t warp = warp_index();                                                        \
        if (warp >= 4) {                                                                           \
            run_narrow<GEMMRT_##weights, GEMMRT_##x == GEMMRT_BF16, run, tokens / 8>(params,       \
                                                                                     warp - 4);    \
        } else {                                                                                   \
            run_loaders<LINEAR_narrow, 8>(params, maps, warp);                                     \
        }                                                                                          \
    }

LINEAR_NARROW_KERNELS(DEFINE_NARROW_KERNEL)
