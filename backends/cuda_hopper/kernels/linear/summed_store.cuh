// From sums that turns and K splits share to y. Every worker parks its own in shared memory. Each
// thread then keeps to a quad of four rows, for every so many tokens. Tokens are dealt in turn to
// the splits, and added up by their owner in a fixed order. With splits a CTA has one tile, so an
// inbox is used once.
#pragma once

#include "cuda_hopper/kernels/linear/stores.cuh"

// Adds the first `count` of MOST quads to each of the BATCH that `wanted` names, with all the loads
// in flight at once.
template <int MOST, int BATCH>
DEVICE void add_quads(const uint32_t (&first)[BATCH], const bool (&wanted)[BATCH], uint32_t skipped,
                      uint32_t distance, uint32_t count, float (&values)[BATCH][4])
{
    float quads[MOST][BATCH][4] = {};
#pragma unroll
    for (int i = 0; i < MOST; i++) {
#pragma unroll
        for (int j = 0; j < BATCH; j++) {
            load_shared4_if(wanted[j] && skipped + i < count, first[j] + (skipped + i) * distance,
                            quads[i][j]);
        }
    }
#pragma unroll
    for (int i = 0; i < MOST * BATCH * 4; i++) {
        values[i / 4 % BATCH][i % 4] += quads[i / 4 / BATCH][i / 4 % BATCH][i % 4];
    }
}

// The loops are uniform in a warp: after a divergent one, the compiler would no longer keep the
// main loop's descriptors in uniform registers.
template <int TOKENS>
class SummedStore
{
  public:
    DEVICE SummedStore(const linear_params &p, const Worker &worker, const Tile &tile)
        : p(p), worker(worker), tile(tile), tokens(min(p.m - tile.token, TOKENS)),
          pitch((p.row_groups * LINEAR_GROUP_ROWS + LINEAR_PARKING_PADDING) * 4),
          row(worker.row_group * LINEAR_GROUP_ROWS + threadIdx.x % 16 * 4)
    {
        // Hoisted above the main loop, all the addresses would take too many registers.
        asm volatile("" : "+r"(pitch), "+r"(row));
    }

    // What a thread does with its one quad, where a single pass takes all the tokens of a CTA's
    // only tile. Found while the first loads are on their way, it keeps the end of a short kernel
    // short.
    struct Route {
        uint32_t park;
        uint32_t parked[1];
        uint32_t received[1];
        uint32_t send_to;
        uint32_t counter;
        uint8_t *y;
        uint32_t sends;
        uint32_t stores;
    };

    DEVICE Route find_route() const
    {
        Route route = {first_parked()};
        asm volatile("" : "+r"(route.park));
        if (first_of_warp() >= tokens) {
            return route;
        }
        const uint32_t token = in_batch(first_of_warp(), 0);
        const Destination to = destination(token);
        const bool exists = token < tokens && row < p.tile_rows;
        route = {route.park,
                 {parked(token)},
                 {inbox(to.slot, 0)},
                 to.address,
                 to.counter,
                 p.y.data + (tile.token + token) * p.y.stride_row + uint64_t{tile.row + row} * 2,
                 exists && !to.is_own,
                 exists && to.is_own && tile.row + row < p.n};
        asm volatile(""
                     : "+r"(route.parked[0]), "+r"(route.received[0]), "+r"(route.send_to),
                       "+r"(route.counter), "+l"(route.y), "+r"(route.sends), "+r"(route.stores));
        return route;
    }

    DEVICE void store(const Route &route, const float *sums) const
    {
        park(route.park, sums);
        sync_workers_and_inboxes(p);
        if (first_of_warp() >= tokens) {
            return;
        }
        float values[1][4];
        add_turns(route.parked, {true}, values);
        if (p.splits > 1) {
            send_if(route.sends, route.send_to, values[0], route.counter);
            add_splits(route.received, {route.stores != 0}, values);
        }
        store_narrow_quad(route.stores, route.y, values[0]);
    }

    DEVICE void store(const float *sums) const
    {
        sync_workers();
        park(first_parked(), sums);
        sync_workers_and_inboxes(p);
        if (p.splits > 1) {
            send_to_owners();
        }
        if (p.store == LINEAR_STORE_QUADS) {
            for_each_total<BATCH>([&](bool stores, uint8_t *y, const float *values) {
                store_narrow_quad(stores, y, values);
            });
        } else {
            for_each_total<1>([&](bool stores, uint8_t *y, const float *values) {
                store_any_quad(stores ? p.n - tile.row - row : 0, y, values);
            });
        }
    }

  private:
    static constexpr int BATCH = TOKENS < 64 ? 1 : TOKENS < 128 ? 2 : 4;

    DEVICE uint32_t parking() const { return shared_base() + p.sums_offset; }

    static DEVICE uint32_t inbox_full() { return shared_base() + LINEAR_INBOX_FULL; }

    DEVICE uint32_t inbox(uint32_t slot, uint32_t sender) const
    {
        return shared_base() + p.inbox_offset +
               ((slot * (p.splits - 1) + sender) * p.tile_rows + row) * 4;
    }

    // Each half of a warp takes one of a list, and the turns take eight each.
    DEVICE uint32_t first_of_warp() const { return worker.turn * 8 + worker.warp % 4 * 2; }

    DEVICE uint32_t in_batch(uint32_t first, int i) const
    {
        return first + i * p.turns * 8 + lane_index() / 16;
    }

    DEVICE uint32_t first_parked() const
    {
        return parking() + (worker.turn * TOKENS + lane_index() % 4 * 2) * pitch + worker.row() * 4;
    }

    DEVICE void park(uint32_t first, const float *sums) const
    {
#pragma unroll
        for (int i = 0; i < TOKENS / 2; i++) {
            store_shared(first + (i / 4 * 8 + i % 2) * pitch + i / 2 % 2 * 8 * 4, sums[i]);
        }
    }

    // The first turn's quad.
    DEVICE uint32_t parked(uint32_t token) const
    {
        return parking() + min(token, TOKENS - 1) * pitch + row * 4;
    }

    template <int COUNT>
    DEVICE void add_turns(const uint32_t (&from)[COUNT], const bool (&wanted)[COUNT],
                          float (&values)[COUNT][4]) const
    {
#pragma unroll
        for (int i = 0; i < COUNT; i++) {
            load_shared4(from[i], values[i]);
        }
        if (TOKENS <= 32 || p.turns > 1) {
            add_quads < TOKENS<128 ? LINEAR_MAX_GROUPS - 1 : 2>(from, wanted, 1, TOKENS * pitch,
                                                                p.turns, values);
        }
    }

    template <int COUNT>
    DEVICE void add_splits(const uint32_t (&from)[COUNT], const bool (&wanted)[COUNT],
                           float (&values)[COUNT][4]) const
    {
        barrier_wait(inbox_full(), 0);
        add_quads<3>(from, wanted, 0, p.tile_rows * 4, p.splits - 1, values);
        if (p.splits > 4) {
            add_quads<HOPPER_MAX_CLUSTER - 4>(from, wanted, 3, p.tile_rows * 4, p.splits - 1,
                                              values);
        }
    }

    struct Destination {
        bool is_own;
        uint32_t slot;
        uint32_t address;
        uint32_t counter;
    };

    DEVICE Destination destination(uint32_t token) const
    {
        const uint32_t slot = divide(token, p.by_splits);
        const uint32_t owner = token - slot * p.splits;
        const uint32_t sender = blockIdx.x - (blockIdx.x > owner ? 1 : 0);
        return {owner == blockIdx.x, slot, address_in_rank(inbox(slot, sender), owner),
                address_in_rank(inbox_full(), owner)};
    }

    static DEVICE void send_if(bool sends, uint32_t address, const float *values, uint32_t counter)
    {
        if (sends) {
            send_to_rank(address, values, counter);
        }
    }

    DEVICE void send_to_owners() const
    {
#pragma unroll 1
        for (uint32_t first = first_of_warp(); first < tokens; first += BATCH * p.turns * 8) {
            uint32_t from[BATCH];
            bool wanted[BATCH];
            float values[BATCH][4];
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                from[i] = parked(in_batch(first, i));
                wanted[i] = in_batch(first, i) < tokens && row < p.tile_rows;
            }
            add_turns(from, wanted, values);
#pragma unroll
            for (int i = 0; i < BATCH; i++) {
                const Destination to = destination(in_batch(first, i));
                send_if(wanted[i] && !to.is_own, to.address, values[i], to.counter);
            }
        }
    }

    // Calls take(whether it lies in y, its address there, values) for each quad that this CTA owns.
    template <int COUNT, typename Take>
    DEVICE void for_each_total(Take take) const
    {
        uint8_t *column = p.y.data + (tile.row + row) * p.y.stride_col;
#pragma unroll 1
        for (uint32_t first = first_of_warp(); first * p.splits + blockIdx.x < tokens;
             first += COUNT * p.turns * 8) {
            uint32_t of_tokens[COUNT];
            uint32_t from[COUNT];
            uint32_t received[COUNT];
            bool wanted[COUNT];
            float values[COUNT][4];
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                of_tokens[i] = in_batch(first, i) * p.splits + blockIdx.x;
                from[i] = parked(of_tokens[i]);
                received[i] = inbox(in_batch(first, i), 0);
                wanted[i] = of_tokens[i] < tokens && row < p.tile_rows && tile.row + row < p.n;
            }
            add_turns(from, wanted, values);
            if (p.splits > 1) {
                add_splits(received, wanted, values);
            }
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                take(wanted[i], column + (tile.token + of_tokens[i]) * p.y.stride_row, values[i]);
            }
        }
    }

    DEVICE void store_narrow_quad(bool stores, uint8_t *y, const float *values) const
    {
        uint32_t pairs[2];
        narrow_pairs<2>(values, p.y.dtype == GEMMRT_BF16, pairs);
        store_global_if(stores, y, make_uint2(pairs[0], pairs[1]));
    }

    DEVICE void store_any_quad(uint32_t rows_left, uint8_t *y, const float *values) const
    {
        if (p.store == LINEAR_STORE_FLOAT_QUADS) {
            if (rows_left > 0) {
                *reinterpret_cast<float4 *>(y) =
                    make_float4(values[0], values[1], values[2], values[3]);
            }
            return;
        }
#pragma unroll
        for (int i = 0; i < 4; i++) {
            if (i < rows_left) {
                store_single(p.y, y + i * p.y.stride_col, values[i]);
            }
        }
    }

    const linear_params &p;
    const Worker &worker;
    const Tile &tile;
    const uint32_t tokens;
    uint32_t pitch;
    uint32_t row;
};
