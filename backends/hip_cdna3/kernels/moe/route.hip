// A counting sort of the slots by expert, in one workgroup. It needs no counter in memory, which
// something would have to clear.
//
// Atomics in the LDS decide the order of an expert's slots, so that order varies. The results do
// not: no row's arithmetic depends on its place or its neighbours.
#pragma once

#include "matrix.hip"
#include "params.h"

class Router
{
    static_assert(GEMMRT_MOE_MAX_EXPERTS <= CDNA3_ROUTE_THREADS);
    static constexpr uint32_t rank_bits = 20;
    static_assert(GEMMRT_MOE_MAX_TOKENS * GEMMRT_MOE_MAX_TOP_K <= 1 << rank_bits);
    static constexpr int in_flight = 4; // slots of each thread

    using Counts = Vector<uint32_t, 2>; // rows and tiles

  public:
    struct Lds {
        uint32_t rows[CDNA3_ROUTE_THREADS];
        Counts before[CDNA3_ROUTE_THREADS];
        Counts of_wave[CDNA3_ROUTE_WAVES];
    };

    static DEVICE void run(Lds &lds, const cdna3_route_params &params)
    {
        Thread thread;
        lds.rows[thread.index] = 0;
        sync_workgroup();
        if (params.ids.dtype == GEMMRT_I64) {
            rank_slots<int64_t>(lds, params, thread.index);
        } else {
            rank_slots<int32_t>(lds, params, thread.index);
        }
        sync_workgroup();
        Counts total = add_up(lds, params, thread);
        place_slots(lds, params, thread.index);
        if (thread.index == 0) {
            store_global(params.row_count, total.x);
        }
        for (uint32_t i = total.y + thread.index; i < params.tiles; i += CDNA3_ROUTE_THREADS) {
            store_global(params.tile_list + i * sizeof(cdna3_tile_rows), Chunk(0));
        }
    }

  private:
    // Calls load(slot) for several slots at once, and then use(slot, what it gave) for each.
    template <class Load, class Use>
    static DEVICE void for_each_slot(uint32_t slots, uint32_t thread, Load load, Use use)
    {
        for (uint32_t first = thread; first < slots; first += in_flight * CDNA3_ROUTE_THREADS) {
            decltype(load(0)) loaded[in_flight];
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                uint32_t slot = first + i * CDNA3_ROUTE_THREADS;
                loaded[i] = load(slot < slots ? slot : first);
            }
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                if (first + i * CDNA3_ROUTE_THREADS < slots) {
                    use(first + i * CDNA3_ROUTE_THREADS, loaded[i]);
                }
            }
        }
    }

    // Counts each expert's slots, and leaves each slot's expert and rank where its row will be.
    template <class Id>
    static DEVICE void rank_slots(Lds &lds, const cdna3_route_params &params, uint32_t thread)
    {
        auto load_id = [&](uint32_t slot) {
            uint32_t token = divide(slot, params.top_k);
            return load_global<Id>(
                address_of(params.ids, 0, token, slot - token * params.top_k.value));
        };
        for_each_slot(params.slots, thread, load_id, [&](uint32_t slot, int64_t id) {
            uint32_t expert = uint64_t(id) < params.id_limit ? uint32_t(id) : ~0U;
            if (params.expert_map != 0 && expert != ~0U) {
                expert = load_global<uint32_t>(params.expert_map + 4 * uint64_t(expert));
            }
            uint32_t ranked = ~0U;
            if (expert < params.experts) {
                ranked = expert << rank_bits |
                         __hip_atomic_fetch_add(&lds.rows[expert], 1, __ATOMIC_RELAXED,
                                                __HIP_MEMORY_SCOPE_WORKGROUP);
            }
            store_global(params.slot_rows + 4 * slot, ranked);
        });
    }

    // Finds the rows and tiles before each expert's, and returns all there are.
    static DEVICE Counts add_up(Lds &lds, const cdna3_route_params &params, Thread thread)
    {
        uint32_t rows = lds.rows[thread.index];
        Counts own = {rows, (rows + (1U << params.tile_rows_log2) - 1) >> params.tile_rows_log2};
        Counts through = {running_sum(own.x, thread.lane), running_sum(own.y, thread.lane)};
        if (thread.lane == CDNA3_WAVE - 1) {
            lds.of_wave[thread.wave] = through;
        }
        sync_workgroup();
        Counts before = through - own;
        Counts total = 0;
#pragma unroll
        for (uint32_t wave = 0; wave < CDNA3_ROUTE_WAVES; wave++) {
            before += wave < thread.wave ? lds.of_wave[wave] : 0;
            total += lds.of_wave[wave];
        }
        lds.before[thread.index] = before;
        sync_workgroup();
        return total;
    }

    // The slot that opens a tile lists it.
    static DEVICE void place_slots(Lds &lds, const cdna3_route_params &params, uint32_t thread)
    {
        auto load_rank = [&](uint32_t slot) {
            return load_global<int32_t>(params.slot_rows + 4 * slot);
        };
        for_each_slot(params.slots, thread, load_rank, [&](uint32_t slot, int32_t ranked) {
            if (ranked < 0) {
                return;
            }
            uint32_t expert = ranked >> rank_bits;
            uint32_t rank = ranked & ((1U << rank_bits) - 1);
            uint32_t row = lds.before[expert].x + rank;
            store_global(params.slot_rows + 4 * slot, row);
            store_global(params.row_tokens + 4 * row, divide(slot, params.top_k));
            uint32_t tile_rows = 1U << params.tile_rows_log2;
            if ((rank & (tile_rows - 1)) == 0) {
                uint32_t tile = lds.before[expert].y + (rank >> params.tile_rows_log2);
                cdna3_tile_rows entry = {expert, row, min(lds.rows[expert] - rank, tile_rows), 0};
                store_global(params.tile_list + tile * sizeof entry,
                             __builtin_bit_cast(Chunk, entry));
            }
        });
    }
};
