// Which tile a workgroup works on, and which rows of x and of the weights it takes.
#pragma once

#include "device.hip"
#include "params.h"

using Params = cdna3_projection_params;

struct Tile {
    cdna3_tile_rows rows;
    uint32_t col; // in tiles
};

// Workgroups are dealt to the XCDs in turn. Runs of tiles, rather than one range for each XCD, keep
// the XCDs level when routing leaves the end of the list unused.
template <int TileM>
DEVICE Tile place_tile(const Params &params, uint32_t item)
{
    const cdna3_tile_order &order = params.order;
    uint32_t turn = divide(item, order.xcds);
    uint32_t xcd = item - turn * order.xcds.value;
    uint32_t run = (turn >> order.run_log2) * order.xcds.value + xcd;
    uint32_t index = run << order.run_log2 | (turn & ((1U << order.run_log2) - 1));
    uint32_t band = divide(index >> order.band_log2, order.tiles_across);
    uint32_t down = band << order.band_log2 | (index & ((1U << order.band_log2) - 1));

    Tile tile = {{}, (index >> order.band_log2) - band * order.tiles_across.value};
    if (down < order.tiles_down && order.list != 0) {
        // The constant address space makes it a scalar load. An earlier launch wrote the list.
        using Entry = const Chunk __attribute__((address_space(4)));
        tile.rows =
            __builtin_bit_cast(cdna3_tile_rows, reinterpret_cast<Entry *>(order.list)[down]);
    } else if (down < order.tiles_down) {
        tile.rows = {0, down * TileM, min<uint32_t>(params.m - down * TileM, TileM), 0};
    }
    return tile;
}

// Fills in a copy of the argument's bytes from Begin to End, after one wait.
template <int Begin, int End, int Following = 0>
DEVICE void load_part(Params &copy)
{
    struct Part {
        uint32_t words[(End - Begin) / 4];
    };
    const Part *part = reinterpret_cast<const Part *>(&kernel_params<char>() + Begin);
    *reinterpret_cast<Part *>(reinterpret_cast<char *>(&copy) + Begin) =
        load_together<Following>(*part);
}

// Calls process(params, tile) for each of this workgroup's tiles, with the argument's first two
// parts.
template <int TileM, class Process>
DEVICE void for_each_tile(Process process)
{
    constexpr int second = __builtin_offsetof(Params, x);
    constexpr int third = __builtin_offsetof(Params, x_scale);
    for (uint32_t item = __builtin_amdgcn_workgroup_id_x();;) {
        Params early;
        load_part<0, second, sizeof early - second>(early);
        Tile tile = place_tile<TileM>(early, item);
        if (tile.rows.count != 0) {
            load_part<second, third>(early);
            process(early, tile);
        }
        const cdna3_tile_order &order = kernel_params<Params>().order;
        item += order.workgroups;
        if (item >= order.items) {
            return;
        }
        sync_workgroup(); // the next tile reuses the LDS
    }
}

// Turns rows of the tile into the rows of x behind them. Rows past the tile's last repeat it.
template <int Count>
DEVICE void find_x_rows(uint32_t (&rows)[Count], const Params &params, const Tile &tile)
{
#pragma unroll
    for (uint32_t &row : rows) {
        row = tile.rows.first + min(row, tile.rows.count - 1);
    }
    if (params.x_rows != 0) {
#pragma unroll
        for (uint32_t &row : rows) {
            row = load_global<uint32_t>(params.x_rows + 4 * row);
        }
    }
}

// The rows of the weights behind a tile's columns. A gated tile has the gate and the up row of each
// of its outputs: side by side if they are interleaved, else a half of the tile apart.
template <int TileN>
struct Columns {
    uint32_t n;
    bool in_halves;
    uint32_t first_row;

    DEVICE Columns(const Params &params, const Tile &tile)
        : n(params.n), in_halves(params.gate_order == CDNA3_GATE_IN_HALVES),
          first_row(tile.col * (in_halves ? TileN / 2 : TileN))
    {
    }

    // The row from which offsets count. Shuffled weights need it to begin a fragment.
    DEVICE uint32_t origin() const { return first_row / CDNA3_FRAGMENT * CDNA3_FRAGMENT; }

    // At least n, if the column is past the last.
    DEVICE uint32_t row(uint32_t col) const
    {
        uint32_t gate = first_row + col % (TileN / 2);
        uint32_t of_half = gate < n / 2 ? gate + col / (TileN / 2) * (n / 2) : n;
        return in_halves ? of_half : first_row + col;
    }

    DEVICE uint32_t nearest_row(uint32_t col) const { return min(row(col), n - 1); }
};
