// Which tile a workgroup works on next: the only thing in which grouped and dense launches differ.
#pragma once

#include "backends/kit/row_runs.h"
#include "device.hip"

// The address of a member of an entry in a list of runs.
#define ROW_RUN(runs, entry, member)                                                               \
    ((runs) + uint64_t(entry) * sizeof(kit_row_run) + __builtin_offsetof(kit_row_run, member))

struct Work {
    uint32_t batch;
    uint32_t split;
    uint32_t first_row;
    uint32_t rows; // at least 1
    uint32_t tile_col;
    uint32_t next_item; // of this workgroup; 0 if there is none
};

// Ends the wave here if the item was its last, which saves it the way out of the loops around it.
DEVICE void end_if_last(const Work &work)
{
    asm volatile("s_cmp_lg_u32 %0, 0\n s_cbranch_scc1 1f\n s_endpgm\n1:"
                 :
                 : "s"(work.next_item)
                 : "scc", "memory");
}

DEVICE void place_dense(const cdna3_schedule &schedule, uint32_t item, Work &work)
{
    // Workgroups are dealt to the XCDs in turn. Each XCD gets a contiguous range of items, so that
    // the tiles that share its L2 cache share their operands.
    uint32_t turn = divide(item, schedule.xcds);
    uint32_t xcd = item - turn * schedule.xcds.value;
    uint32_t share = divide(schedule.items, schedule.xcds);
    uint32_t index = xcd * share + min(xcd, schedule.items - share * schedule.xcds.value) + turn;

    uint32_t product = divide(index, schedule.tiles);
    uint32_t tile = index - product * schedule.tiles.value;
    work.batch = divide(product, schedule.splits);
    work.split = product - work.batch * schedule.splits.value;

    uint32_t band = divide(tile, schedule.band_tiles);
    uint32_t in_band = tile - band * schedule.band_tiles.value;
    bool cut_short = tile - in_band + schedule.band_tiles.value > schedule.tiles.value;
    cdna3_divisor height =
        cut_short ? cdna3_divisor(schedule.last_band_height) : cdna3_divisor(schedule.band_height);
    work.tile_col = divide(in_band, height);
    uint32_t tile_row = band * schedule.band_height.value + in_band - work.tile_col * height.value;
    work.first_row = tile_row * schedule.tile_rows.value;
    work.rows = min(schedule.rows - work.first_row, schedule.tile_rows.value);
}

// Numbers the tile rows of all groups in order, looking at one group in each lane. A workgroup's
// items only grow, so the search goes on from where it stopped.
class GroupSearch
{
  public:
    DEVICE bool place(const cdna3_schedule &schedule, uint32_t item, Work &work)
    {
        uint32_t lane = Thread().lane;
        uint32_t tile_row = divide(item, schedule.tiles_across);
        work.tile_col = item - tile_row * schedule.tiles_across.value;
        work.split = 0;
        const bool listed = schedule.batch == 0;
        const uint32_t groups =
            listed ? uniform(load_global<uint32_t>(ROW_RUN(schedule.group_rows, 0, end)))
                   : schedule.batch;
        for (; first_group < groups; first_group += CDNA3_WAVE) {
            Range range = listed ? run_of(schedule, first_group + lane, groups)
                                 : rows_of(schedule, first_group + lane);
            uint32_t tiles = range.rows ? divide(range.rows - 1, schedule.tile_rows) + 1 : 0;
            uint32_t tiles_through = tiles_before + running_sum(tiles, lane);
            uint64_t beyond = __builtin_amdgcn_ballot_w64(tiles_through > tile_row);
            if (beyond != 0) {
                uint32_t owner = __builtin_ctzll(beyond);
                uint32_t skipped =
                    (tile_row - of_lane(tiles_through - tiles, owner)) * schedule.tile_rows.value;
                work.batch = of_lane(range.group, owner);
                work.first_row = of_lane(range.first, owner) + skipped;
                work.rows = min(of_lane(range.rows, owner) - skipped, schedule.tile_rows.value);
                return true;
            }
            tiles_before = of_lane(tiles_through, CDNA3_WAVE - 1);
        }
        return false;
    }

  private:
    struct Range {
        uint32_t first;
        uint32_t rows;
        uint32_t group;
    };

    uint32_t first_group = 0;
    uint32_t tiles_before = 0;

    // The extents come from device memory unchecked, so they are cut to the matrix here.
    static DEVICE Range rows_of(const cdna3_schedule &schedule, uint32_t group)
    {
        int64_t start = 0;
        int64_t count = 0;
        if (group < schedule.batch) {
            count = load_global<int32_t>(schedule.group_rows + 4 * uint64_t(group));
            if (schedule.group_starts != 0) {
                start = load_global<int32_t>(schedule.group_starts + 4 * uint64_t(group));
            }
        }
        int64_t first = max<int64_t>(start, 0);
        int64_t end = min<int64_t>(start + count, schedule.rows);
        return {uint32_t(first), uint32_t(max<int64_t>(end - first, 0)), group};
    }

    static DEVICE Range run_of(const cdna3_schedule &schedule, uint32_t index, uint32_t count)
    {
        const uint64_t address = ROW_RUN(schedule.group_rows, 1 + min(index, count - 1), begin);
        const auto run = __builtin_bit_cast(kit_row_run, load_global<Chunk>(address));
        return {run.begin, index < count ? run.end - run.begin : 0, run.group};
    }

    static DEVICE uint32_t of_lane(uint32_t value, uint32_t lane)
    {
        return __builtin_amdgcn_readlane(value, lane);
    }
};

// Calls process(work) for each of this workgroup's items.
template <class Params, class Process>
DEVICE void for_each_work_item(Process process)
{
    static_assert(__builtin_offsetof(Params, schedule) == 0);
    GroupSearch groups;
    for (uint32_t item = __builtin_amdgcn_workgroup_id_x();;) {
        const auto schedule =
            load_together<sizeof(Params) - sizeof(cdna3_schedule)>(kernel_params<cdna3_schedule>());
        Work work;
        if (schedule.group_rows == 0) {
            place_dense(schedule, item, work);
        } else if (!groups.place(schedule, item, work)) {
            return;
        }
        item += schedule.workgroups;
        item = item < schedule.items ? item : 0;
        asm volatile("" : "+s"(item)); // so that the schedule's registers are free meanwhile
        work.next_item = item;
        process(work);
        if (item == 0) {
            return;
        }
        sync_workgroup(); // the next item reuses the LDS
    }
}

// The body of a kernel: Kernel::run(lds, work) for each item.
template <class Params, class Kernel>
DEVICE void run_with_lds()
{
    static SHARED char lds[Kernel::lds_bytes];
    for_each_work_item<Params>([](const Work &work) { Kernel::run(lds, work); });
}
