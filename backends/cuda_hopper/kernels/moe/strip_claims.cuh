// Sharing out the strips. SMs get unequal shares of the memory's rate, so a tile has a counter from
// which its CTAs claim strips one by one. CTAs start evenly spread over the tiles, and move on only
// when theirs has run out, as that costs them new inputs.
#pragma once

#include "choices.cuh"

constexpr uint32_t NO_TILE = UINT32_MAX;
constexpr uint32_t FIRST_CLAIM = MOE_STRIP_STAGES + 1; // strips: those loaded at once, and the next

// A CTA's stay on a tile.
struct Visit {
    uint32_t tile;
    uint32_t first_strip; // of FIRST_CLAIM, which may pass the tile's end
    uint32_t expert;
    uint32_t first_pair; // of the sorted ones
    uint32_t pairs;      // from there to the end of the tile's band
};

DEVICE uint32_t *claims_of(const moe_strip_params &p, uint32_t tile)
{
    return p.claims + tile * MOE_STRIP_COUNTER_PITCH;
}

// For one warp.
class TileFinder
{
  public:
    DEVICE explicit TileFinder(const moe_strip_params &p)
        : p(p), tiles(__ldcg(p.routing.tile_count))
    {
    }

    DEVICE uint32_t first() const
    {
        return tiles > 0 ? divide(blockIdx.x * tiles, p.by_ctas) : NO_TILE;
    }

    // The nearest of the next 32 with more strips left than a tile has CTAs, which would take them
    // while this one set itself up. A tile that nobody has begun always counts, so none is missed.
    DEVICE uint32_t after(uint32_t tile) const
    {
        const uint32_t worthwhile = min(gridDim.x / tiles + 1, p.strips - 1);
        const uint32_t own = (tile + 1 + lane_index()) % tiles;
        const uint32_t wanted =
            __ballot_sync(ALL_LANES, __ldcg(claims_of(p, own)) + worthwhile < p.strips);
        return wanted != 0 ? __shfl_sync(ALL_LANES, own, __ffs(wanted) - 1) : NO_TILE;
    }

    // Of that tile or, if others have taken its last strips, of a later one.
    DEVICE Visit begin(uint32_t tile) const
    {
#pragma unroll 1
        for (; tile != NO_TILE; tile = after(tile)) {
            const moe_band band = load_band(p.routing, tile);
            const uint32_t strip =
                uniform(lane_index() == 0 ? atomicAdd(claims_of(p, tile), FIRST_CLAIM) : 0);
            if (strip < p.strips) {
                const uint32_t before = (tile - band.first_tile) * MOE_STRIP_PAIRS;
                return {tile, strip, band.expert, band.first_pair + before, band.pairs - before};
            }
        }
        return {NO_TILE};
    }

  private:
    const moe_strip_params &p;
    const uint32_t tiles;
};
