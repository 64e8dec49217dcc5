// The order in which a CTA of the wide form takes its tiles.
#pragma once

#include "cuda_hopper/kernels/linear/loaders.cuh"
#include "cuda_hopper/kernels/linear/wide_params.h"

// The blocks of the shared tiles, one tile after another, are cut into an equal share for each CTA.
class Share
{
  public:
    DEVICE Share(const linear_params &p, const wide_sharing &sharing)
        : blocks(count_blocks(p)), start(border(sharing, blockIdx.z)),
          end(border(sharing, blockIdx.z + 1)), first_tile(divide(start, sharing.by_tile_blocks)),
          last_tile(divide(end - 1, sharing.by_tile_blocks))
    {
    }

    // A CTA takes its tiles backwards: the start of one, perhaps a whole one, and the end of one.
    DEVICE uint32_t tile(uint32_t step) const { return last_tile - step; }

    DEVICE uint32_t steps() const { return last_tile - first_tile + 1; }

    DEVICE Span span(uint32_t step) const
    {
        const uint32_t offset = tile(step) * blocks;
        const uint32_t first = max(start, offset) - offset;
        return {first, min(end - offset, blocks) - first};
    }

    DEVICE bool ends_within_tile() const { return end != (last_tile + 1) * blocks; }

  private:
    static DEVICE uint32_t border(const wide_sharing &sharing, uint32_t cta)
    {
        return cta * sharing.blocks + min(cta, sharing.longer_shares);
    }

    const uint32_t blocks;
    const uint32_t start;
    const uint32_t end;
    const uint32_t first_tile;
    const uint32_t last_tile;
};

// Whole tiles are dealt in waves, and with SHARES the CTA's share follows. It has at least one
// tile, and starts the first at block 0. The workers have no registers for more than this holds.
template <bool SHARES>
class WideTile
{
  public:
    uint32_t token;
    uint32_t row;

    DEVICE WideTile(const linear_params &p, const wide_params &wide) { place(p, wide); }

    DEVICE bool advance(const linear_params &p, const wide_params &wide)
    {
        taken++;
        return place(p, wide);
    }

    // The CTA's blocks of it, if it is handed the sums of any before those.
    DEVICE Span span(const linear_params &p, const wide_params &wide) const
    {
        if (!SHARES || taken < wide.sharing.earlier_waves) {
            return {0, count_blocks(p)};
        }
        return Share(p, wide.sharing).span(taken - wide.sharing.earlier_waves);
    }

    DEVICE bool is_given_on(const linear_params &p, const wide_params &wide) const
    {
        return SHARES && taken == wide.sharing.earlier_waves &&
               Share(p, wide.sharing).ends_within_tile();
    }

    DEVICE Stage table_slot() const { return {taken % WIDE_TABLES, taken / WIDE_TABLES % 2}; }

    DEVICE uint32_t table(const linear_params &p) const
    {
        return shared_base() + p.tables_offset + table_slot().slot * WIDE_TABLE_BYTES;
    }

    // Waits for the table.
    DEVICE uint32_t raw_blocks(const linear_params &p) const
    {
        barrier_wait(table_slot().barrier(WIDE_TABLE_FULL), table_slot().parity);
        return __float_as_uint(load_shared(table(p) + WIDE_TABLE_RAW));
    }

  private:
    DEVICE bool place(const linear_params &p, const wide_params &wide)
    {
        uint32_t index = taken * gridDim.z + blockIdx.z;
        if (SHARES && taken >= wide.sharing.earlier_waves) {
            const Share share(p, wide.sharing);
            const uint32_t step = taken - wide.sharing.earlier_waves;
            index = step < share.steps() ? wide.sharing.earlier_waves * gridDim.z + share.tile(step)
                                         : wide.tiles;
        }
        if (index >= wide.tiles) {
            return false;
        }
        const uint32_t band = divide(index, wide.by_band_tiles);
        const uint32_t within = index - band * wide.band_tiles;
        const uint32_t height = min(wide.token_tiles - band * WIDE_BAND, uint32_t{WIDE_BAND});
        static_assert(WIDE_BAND <= 4);
        const uint32_t row_tile = height == 3 ? within / 3 : within >> height / 2;
        token = (band * WIDE_BAND + within - row_tile * height) * p.tile_tokens;
        row = row_tile * p.tile_rows;
        return true;
    }

    uint32_t taken = 0;
};
