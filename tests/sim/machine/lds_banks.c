/* The LDS has 32 banks of 4 bytes. Lanes are served in groups of 128 bytes; a group takes a cycle
 * for each different dword that it needs from its busiest bank. */
#include "machine/lds.h"

#include "isa/bit_math.h"

enum { BANKS = 32 };

/* Runs of lanes, but for wide reads. The groups of writes narrower than 16 bytes are not published,
 * and are taken to be those of reads. */
static uint64_t lane_group(const lds_footprint *footprint, int lanes_per_group, int index)
{
    static const uint64_t wide_reads[] = {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000};
    if (footprint->size > 8 && footprint->kind == LDS_READ) {
        return wide_reads[index % 4] << (index < 4 ? 0 : 32);
    }
    return low_bits((uint64_t)lanes_per_group) << (lanes_per_group * index & (LANES - 1));
}

static int busiest_bank(const lanes *address, uint64_t group, uint32_t dwords)
{
    uint32_t wanted[BANKS][BANKS];
    int counts[BANKS] = {0};
    int most = 0;
    FOR_ACTIVE_LANES(lane, group)
    {
        for (uint32_t i = 0; i < dwords; i++) {
            uint32_t dword = address->u[lane] / 4 + i;
            uint32_t bank = dword % BANKS;
            int seen = 0;
            while (seen < counts[bank] && wanted[bank][seen] != dword) {
                seen++;
            }
            wanted[bank][seen] = dword;
            counts[bank] += seen == counts[bank];
            most = GREATER(most, counts[bank]);
        }
    }
    return most;
}

static bool banks_overlap(const lanes *address, uint64_t group, uint32_t dwords)
{
    uint32_t run = (1U << dwords) - 1;
    uint32_t used = 0;
    uint32_t overlap = 0;
    FOR_ACTIVE_LANES(lane, group)
    {
        uint32_t first = address->u[lane] / 4 % BANKS;
        uint32_t banks = run << first | run >> (-first % BANKS);
        overlap |= used & banks;
        used |= banks;
    }
    return overlap;
}

void count_lds_cycles(const lds_footprint *footprint, int part, tally *counts)
{
    const lanes *address = &footprint->address[part];
    uint32_t dwords = ((uint32_t)footprint->size + 3) / 4;
    int lanes_per_group = dwords > 2 ? 8 : BANKS / (int)dwords;
    for (int index = 0; index < LANES / lanes_per_group; index++) {
        uint64_t group = lane_group(footprint, lanes_per_group, index) & footprint->active;
        int cycles =
            banks_overlap(address, group, dwords) ? busiest_bank(address, group, dwords) : 1;
        counts->lds_cycles += (uint64_t)cycles;
        counts->lds_conflict_cycles += (uint64_t)cycles - 1;
    }
    counts->lds_bytes += (uint64_t)footprint->size * __builtin_popcountll(footprint->active);
}
