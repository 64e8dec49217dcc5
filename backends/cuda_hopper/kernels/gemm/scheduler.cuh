// Which tiles, and which part of K, a CTA computes. Whole warps call these functions.
#pragma once

#include "../elements.cuh"
#include "ring.cuh"

struct Tile {
    uint32_t m;
    uint32_t n;
    uint32_t batch;
    uint32_t m_end; // M, or the end of the tile's group
};

// A CTA's place in its cluster: ranks run through the pair first, then through the K splits.
struct ClusterPlace {
    uint32_t pair_rank;
    uint32_t split;
    uint32_t first_step;
    uint32_t steps;

    DEVICE explicit ClusterPlace(const hopper_gemm_params &p)
        : pair_rank(cluster_rank() & (p.pair - 1)), split(cluster_rank() >> (p.pair - 1)),
          first_step(divide(split * p.k_steps, p.by_k_splits)),
          steps(divide((split + 1) * p.k_steps, p.by_k_splits) - first_step)
    {
    }
};

struct RowRange {
    uint32_t begin;
    uint32_t end;
};

// Cut to [0, M), so that no count can lead outside a buffer.
DEVICE RowRange group_range(const hopper_gemm_params &p, uint32_t group)
{
    const hopper_schedule &schedule = p.schedule;
    if (group >= schedule.batch) {
        return {0, 0};
    }
    const int32_t start = schedule.group_starts != nullptr ? schedule.group_starts[group] : 0;
    const int32_t rows = max(schedule.group_rows[group], 0);
    const uint32_t begin = min(static_cast<uint32_t>(max(start, 0)), p.m);
    const uint32_t end = start < 0 ? max(start + rows, 0) : begin + rows;
    return {begin, min(end, p.m)};
}

DEVICE uint32_t spans_along_m(const hopper_gemm_params &p, RowRange rows)
{
    return divide(rows.end - rows.begin + p.schedule.span_m - 1, p.schedule.by_span_m);
}

// The spans of the whole launch. A grouped launch must have waited for the previous kernel.
DEVICE uint32_t count_spans(const hopper_gemm_params &p)
{
    const hopper_schedule &schedule = p.schedule;
    if (schedule.group_rows == nullptr) {
        return schedule.spans;
    }
    uint32_t spans_m = 0;
#pragma unroll 1
    for (uint32_t group = lane_index(); group < schedule.batch; group += 32) {
        spans_m += spans_along_m(p, group_range(p, group));
    }
    return __reduce_add_sync(ALL_LANES, spans_m) * schedule.spans_n;
}

class TileFinder
{
  public:
    DEVICE explicit TileFinder(const hopper_gemm_params &p) : p(p) {}

    // Successive calls must not go back to a smaller span.
    DEVICE Tile find(uint32_t span, uint32_t pair_rank)
    {
        const hopper_schedule &schedule = p.schedule;
        RowRange rows = {0, p.m};
        uint32_t batch = 0;
        uint2 at;
        if (__builtin_expect(span < schedule.first_band_spans, true)) {
            // A shortcut for the tile that every CTA's first load waits on.
            const uint32_t step = divide(span, schedule.by_band_width);
            at = orient(span - step * schedule.first_band_width, step);
        } else if (schedule.group_rows == nullptr) {
            batch = divide(span, schedule.by_product_spans);
            at = snake<true>(span - batch * schedule.spans_m * schedule.spans_n, schedule.spans_m);
        } else {
            batch = enter_group(span, rows);
            at = snake<false>(span, spans_along_m(p, rows));
        }
        return {rows.begin + at.x * schedule.span_m + pair_rank * (schedule.span_m - p.a.tile_rows),
                at.y * schedule.span_n + pair_rank * (schedule.span_n - p.b.tile_rows), batch,
                rows.end};
    }

  private:
    DEVICE uint2 orient(uint32_t minor, uint32_t major) const
    {
        return p.schedule.band_along_m ? uint2{minor, major} : uint2{major, minor};
    }

    // Odd bands run backwards, so that a band starts on the panels that the last one left in L2.
    // The host has prepared the divisors unless the rows are a group's.
    template <bool PREPARED>
    DEVICE uint2 snake(uint32_t span, uint32_t spans_m) const
    {
        const hopper_schedule &schedule = p.schedule;
        const uint32_t across = schedule.band_along_m ? spans_m : schedule.spans_n;
        const uint32_t along = schedule.band_along_m ? schedule.spans_n : spans_m;
        const uint32_t full_width = min(schedule.band_width, across);
        const uint32_t band =
            PREPARED ? divide(span, schedule.by_band_spans) : span / (full_width * along);
        const uint32_t within = span - band * full_width * along;
        const uint32_t width = min(full_width, across - band * full_width);
        const uint32_t step =
            PREPARED ? divide(within, width == full_width ? schedule.by_band_width
                                                          : schedule.by_last_band_width)
                     : within / width;
        const uint32_t minor = band * full_width + within - step * width;
        const uint32_t major = band % 2 ? along - 1 - step : step;
        return orient(minor, major);
    }

    // Scans 32 groups at a time for the span's own, and makes `span` relative to it.
    DEVICE uint32_t enter_group(uint32_t &span, RowRange &rows)
    {
        for (;; first_group += 32) {
            const RowRange own = group_range(p, first_group + lane_index());
            const uint32_t own_spans = spans_along_m(p, own) * p.schedule.spans_n;
            uint32_t end = own_spans;
#pragma unroll
            for (uint32_t distance = 1; distance < 32; distance *= 2) {
                const uint32_t before = __shfl_up_sync(ALL_LANES, end, distance);
                end += lane_index() >= distance ? before : 0;
            }
            end += first_span;
            const uint32_t owner = __popc(__ballot_sync(ALL_LANES, end <= span));
            if (owner < 32) {
                span -= __shfl_sync(ALL_LANES, end - own_spans, owner);
                rows = {__shfl_sync(ALL_LANES, own.begin, owner),
                        __shfl_sync(ALL_LANES, own.end, owner)};
                return first_group + owner;
            }
            first_span = __shfl_sync(ALL_LANES, end, 31);
        }
    }

    const hopper_gemm_params &p;
    uint32_t first_group = 0;
    uint32_t first_span = 0;
};

// Calls visit(tile, ordinal) for each tile of this CTA. A dense launch gets that far without
// waiting for the previous kernel, so `visit` must wait, which it does after working out its
// addresses.
template <typename Visit>
DEVICE void for_each_tile(const hopper_gemm_params &p, const ClusterPlace &place, Visit visit)
{
    const bool grouped = p.schedule.group_rows != nullptr;
    uint32_t spans = p.schedule.spans;
    if (__builtin_expect(grouped, false)) {
        await_barriers(p);
        wait_for_previous_kernel();
        spans = count_spans(p);
    }
    TileFinder finder(p);
    uint32_t ordinal = 0;
#pragma unroll 1
    for (uint32_t span = cluster_index(); span < spans; span += p.schedule.clusters) {
        const Tile tile = finder.find(span, place.pair_rank);
        if (ordinal == 0 && !grouped) {
            await_barriers(p);
        }
        visit(tile, ordinal++);
    }
}

// The loader records each tile before it fills the tile's first stage, which spares the consumers
// the divisions between one main loop and the next.
DEVICE uint32_t tile_record(const hopper_gemm_params &p, uint32_t ordinal)
{
    return shared_base() + p.tile_records_offset +
           (ordinal & p.tile_records_mask) * HOPPER_TILE_RECORD_BYTES;
}

DEVICE void record_tile(const hopper_gemm_params &p, uint32_t ordinal, const Tile &tile)
{
    store_shared4(tile_record(p, ordinal), uint4{tile.m, tile.n, tile.batch, tile.m_end});
}

DEVICE Tile recorded_tile(const hopper_gemm_params &p, uint32_t ordinal)
{
    const uint4 record = load_shared4(tile_record(p, ordinal));
    return {record.x, record.y, record.z, record.w};
}
