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
    uint32_t cluster;
    uint32_t pair_rank;
    uint32_t split;
    uint32_t first_step;
    uint32_t steps;

    // A `zero` that the compiler cannot know has all this worked out again, and not kept.
    DEVICE explicit ClusterPlace(const hopper_gemm_params &p, uint32_t zero = 0)
        : cluster(divide(blockIdx.x + zero, p.by_cluster_size)),
          pair_rank(cluster_rank() & p.paired), split(cluster_rank() >> p.paired),
          first_step(split * p.least_steps + min(split, p.longer_splits)),
          steps(p.least_steps + (split < p.longer_splits))
    {
    }

    // The same part of K, in the steps of its scales. A fine kernel has a slot of them in a stage.
    template <typename Shape>
    DEVICE ClusterPlace of_scales(const hopper_gemm_params &p) const
    {
        ClusterPlace place = *this;
        if constexpr (Shape::FINE) {
            place.first_step *= HOPPER_SCALE_STEPS;
            place.steps = min(steps * HOPPER_SCALE_STEPS,
                              (p.k + HOPPER_FINE_BLOCK - 1) / HOPPER_FINE_BLOCK - place.first_step);
        }
        return place;
    }
};

// The same parameters, behind an offset of 0 that the compiler cannot see. Without it, all that any
// rare path derives from them would be worked out ahead of the first tile.
DEVICE const hopper_gemm_params &read_anew(const hopper_gemm_params &p)
{
    uint32_t zero;
    asm volatile("mov.u32 %0, 0;" : "=r"(zero));
    return (&p)[zero];
}

struct RowRange {
    uint32_t begin;
    uint32_t end;
    uint32_t group;
};

// Cut to [0, M), so that no count can lead outside a buffer.
DEVICE RowRange group_range(const hopper_gemm_params &p, uint32_t group)
{
    const hopper_schedule &schedule = p.schedule;
    if (schedule.runs != nullptr) {
        const kit_row_run run = schedule.runs[1 + min(group, p.m - 1)]; // not behind the count
        return group < schedule.runs->end ? RowRange{run.begin, run.end, run.group} : RowRange{};
    }
    if (group >= schedule.batch) {
        return {};
    }
    const int32_t start = schedule.group_starts != nullptr ? schedule.group_starts[group] : 0;
    const int32_t rows = max(schedule.group_rows[group], 0);
    const uint32_t begin = min(static_cast<uint32_t>(max(start, 0)), p.m);
    const uint32_t end = start < 0 ? max(start + rows, 0) : begin + rows;
    return {begin, min(end, p.m), group};
}

DEVICE uint32_t spans_along_m(const hopper_gemm_params &p, RowRange rows)
{
    return divide(rows.end - rows.begin + p.schedule.span_m - 1, p.schedule.by_span_m);
}

// The spans of the whole launch.
DEVICE uint32_t count_spans(const hopper_gemm_params &p)
{
    const hopper_schedule &schedule = p.schedule;
    if (!p.grouped) {
        return schedule.spans;
    }
    wait_for_previous_kernel();
    const uint32_t groups = schedule.runs != nullptr ? schedule.runs->end : schedule.batch;
    uint32_t spans_m = 0;
#pragma unroll 1
    for (uint32_t group = lane_index(); group < groups; group += 32) {
        spans_m += spans_along_m(p, group_range(p, group));
    }
    return __reduce_add_sync(ALL_LANES, spans_m) * schedule.spans_n;
}

// Most CTAs of a dense product start in its first band, where a tile is quick to find.
DEVICE bool starts_in_first_band(const hopper_gemm_params &p, const ClusterPlace &place)
{
    return place.cluster < p.first_band.spans;
}

DEVICE Tile first_band_tile(const hopper_gemm_params &p, const ClusterPlace &place)
{
    const uint32_t line = divide(place.cluster, p.first_band.by_width);
    const auto sum = [&](const hopper_tile_terms &terms) {
        return place.cluster * terms.per_span + line * terms.per_line +
               place.pair_rank * terms.per_rank;
    };
    return {sum(p.first_band.m), sum(p.first_band.n), 0, p.m};
}

// How far the search through the groups has come. It never goes back.
struct GroupScan {
    uint32_t first_group;
    uint32_t first_span;
};

class TileFinder
{
  public:
    DEVICE TileFinder(const hopper_gemm_params &p, GroupScan &scan)
        : p(p), first_group(scan.first_group), first_span(scan.first_span)
    {
    }

    DEVICE Tile find(uint32_t span, uint32_t pair_rank)
    {
        const hopper_schedule &schedule = p.schedule;
        RowRange rows = {0, p.m};
        uint32_t batch = 0;
        uint2 at;
        if (!p.grouped) {
            batch = divide(span, schedule.by_product_spans);
            at = snake<true>(span - batch * schedule.spans_m * schedule.spans_n, schedule.spans_m);
        } else {
            batch = enter_group(span, rows);
            at = snake<false>(span, spans_along_m(p, rows));
        }
        return {rows.begin + at.x * schedule.span_m + pair_rank * p.first_band.m.per_rank,
                at.y * schedule.span_n + pair_rank * p.first_band.n.per_rank, batch, rows.end};
    }

  private:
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
            PREPARED ? divide(within, width == full_width ? p.first_band.by_width
                                                          : schedule.by_last_band_width)
                     : within / width;
        const uint32_t minor = band * full_width + within - step * width;
        const uint32_t major = band % 2 ? along - 1 - step : step;
        return schedule.band_along_m ? uint2{minor, major} : uint2{major, minor};
    }

    // Scans 32 groups at a time for the span's own, and makes `span` relative to it.
    DEVICE uint32_t enter_group(uint32_t &span, RowRange &rows)
    {
        for (;; first_group += 32) {
            const RowRange own = group_range(p, first_group + lane_index());
            const uint32_t own_spans = spans_along_m(p, own) * p.schedule.spans_n;
            const uint32_t end = first_span + running_sum(own_spans);
            const uint32_t owner = __popc(__ballot_sync(ALL_LANES, end <= span));
            if (owner < 32) {
                span -= __shfl_sync(ALL_LANES, end - own_spans, owner);
                rows = {__shfl_sync(ALL_LANES, own.begin, owner),
                        __shfl_sync(ALL_LANES, own.end, owner)};
                return __shfl_sync(ALL_LANES, own.group, owner);
            }
            first_span = __shfl_sync(ALL_LANES, end, 31);
        }
    }

    const hopper_gemm_params &p;
    uint32_t &first_group;
    uint32_t &first_span;
};

// Returns once this CTA's barriers are set up, and the partner's too if the caller `multicasts`.
// Every warp but the consumers' calls this once.
DEVICE void await_barriers(const hopper_gemm_params &p, bool multicasts)
{
    if (p.clustered) {
        cluster_arrive();
    }
    sync_cta();
    if (multicasts && p.paired) {
        cluster_wait();
    }
}

// Calls visit(tile, ordinal) for each tile of this CTA. A dense launch gets that far without
// waiting for the previous kernel, so `visit` must wait.
template <typename Visit>
DEVICE void for_each_tile(const hopper_gemm_params &p, const ClusterPlace &place, Visit visit)
{
    uint32_t span = place.cluster;
    Tile tile = first_band_tile(p, place);
    GroupScan scan = {};
    uint32_t spans = 0;
    bool found = starts_in_first_band(p, place);
#pragma unroll 1
    for (uint32_t ordinal = 0;; ordinal++, found = false) {
        if (__builtin_expect(!found, false)) {
            const hopper_gemm_params &anew = read_anew(p);
            span += ordinal > 0 ? anew.schedule.clusters : 0;
            spans = spans != 0 ? spans : count_spans(anew);
            if (span >= spans) {
                return;
            }
            tile = TileFinder(anew, scan).find(span, place.pair_rank);
        }
        visit(tile, ordinal);
    }
}

// A's loader records each tile before it fills the tile's first stage, which spares the consumers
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
