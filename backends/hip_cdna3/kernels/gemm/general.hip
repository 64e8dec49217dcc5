// Any strides, packing and scale blocks. Each wave gathers its own fragments with 64-bit addresses.
// A K step is cut wherever a scale block ends, and each piece is multiplied with zeros around it.
#pragma once

#include "catalog.h"
#include "epilogue.hip"

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
class general
{
    using Element = typename Input::Element;
    static constexpr int wave_rows = TileM / CDNA3_WAVE_ROWS;
    static constexpr int wave_cols = TileN / (Waves / CDNA3_WAVE_ROWS);
    static constexpr int down = wave_rows / CDNA3_FRAGMENT;
    static constexpr int across = wave_cols / CDNA3_FRAGMENT;
    static constexpr uint32_t step = CDNA3_STEP_BYTES / sizeof(Element);
    static constexpr uint32_t chunk_elements = CDNA3_CHUNK_BYTES / sizeof(Element);
    using Tile = Accumulators<down, across>;

    struct Span {
        uint32_t begin;
        uint32_t end;
    };

    struct Piece {
        uint32_t end;
        bool last;
        bool scaled;
        Fragments<down> a;
        Fragments<across> b;
        Float4 scales[down][across];
    };

  public:
    static constexpr int lds_bytes = Waves * WAVE_SCRATCH_BYTES<across>;

    static DEVICE void run(char *lds, const Work &work)
    {
        Tile tile;
        Piece piece = {};
        // Gathering needs most scalar registers, so nothing that can be found again is kept.
        for (;; add(tile, piece)) {
            const cdna3_inputs inputs = load_together(fresh_inputs());
            Thread thread;
            Span rows = {work.first_row + wave_row(thread), work.first_row + work.rows};
            Span cols = {first_col(thread, work), inputs.operands.n};
            if (rows.begin >= rows.end || cols.begin >= cols.end) {
                return;
            }
            piece = gather_piece(inputs, work.batch, rows, cols, piece.end, thread.lane);
            if (piece.last) {
                break;
            }
        }
        Thread thread;
        const Epilogue epilogue(fresh_inputs().operands, work, wave_row(thread),
                                first_col(thread, work));
        const auto places = epilogue.template places<across>();
        add(tile, piece);
        epilogue.store_tile(tile, lds, places);
    }

  private:
    static DEVICE uint32_t wave_row(Thread thread)
    {
        return thread.wave % CDNA3_WAVE_ROWS * wave_rows;
    }

    static DEVICE uint32_t first_col(Thread thread, const Work &work)
    {
        return work.tile_col * TileN + thread.wave / CDNA3_WAVE_ROWS * wave_cols;
    }

    static DEVICE const cdna3_inputs &fresh_inputs()
    {
        return kernel_params<cdna3_gemm_params>().inputs;
    }

    static DEVICE uint32_t block_end(const cdna3_scale &scale, uint32_t k)
    {
        return (divide(k, scale.block_k) + 1) * scale.block_k.value;
    }

    // The chunk of a row that begins at element k, with zeros outside `piece`.
    static DEVICE Chunk gather_chunk(const cdna3_matrix &matrix, uint32_t batch, uint32_t row,
                                     uint32_t k, Span piece)
    {
        uint64_t address = address_of(matrix, batch, row, k);
        if (matrix.shuffled) {
            uint32_t row_in_tile = row % CDNA3_FRAGMENT;
            address = address_of(matrix, batch, row - row_in_tile, 0) +
                      uint64_t(k) * CDNA3_FRAGMENT + row_in_tile * CDNA3_CHUNK_BYTES;
        }
        if (k >= piece.end || k + chunk_elements <= piece.begin) {
            return Chunk(0);
        }
        if (matrix.stride_col == sizeof(Element) && k >= piece.begin &&
            k + chunk_elements <= piece.end) {
            return load_global<Chunk>(address);
        }
        constexpr int per_word = 4 / sizeof(Element);
        Chunk chunk = 0;
#pragma nounroll
        for (int word = 0; word < 4; word++) {
            Element elements[per_word];
#pragma unroll
            for (int i = 0; i < per_word; i++, k++, address += matrix.stride_col) {
                elements[i] = k >= piece.begin && k < piece.end ? load_global<Element>(address) : 0;
            }
            chunk = chunk.yzwx;
            chunk.w = __builtin_bit_cast(uint32_t, elements);
        }
        return chunk;
    }

    template <int Count>
    static DEVICE Fragments<Count> gather(const cdna3_matrix &matrix, uint32_t batch, Span rows,
                                          Span piece, uint32_t lane)
    {
        Fragments<Count> out;
#pragma unroll
        for (int i = 0; i < 2 * Count; i++) {
            uint32_t row = rows.begin + out.row(lane, i);
            uint32_t k = piece.begin / step * step + out.chunk(lane, i) * chunk_elements;
            out.chunks[i] = row < rows.end ? gather_chunk(matrix, batch, row, k, piece) : Chunk(0);
        }
        return out;
    }

    static DEVICE float scale_of(const cdna3_scale &scale, uint32_t batch, Span rows, uint32_t row,
                                 uint32_t k)
    {
        if (scale.values.address == 0) {
            return 1.0F;
        }
        uint32_t block = divide(min(rows.begin + row, rows.end - 1), scale.block_rows);
        return load_scale(address_of(scale.values, batch, block, divide(k, scale.block_k)),
                          scale.values.dtype);
    }

    // The piece that begins at k. If K is 0 it is all zeros, and has no scales to read.
    static DEVICE Piece gather_piece(const cdna3_inputs &inputs, uint32_t batch, Span rows,
                                     Span cols, uint32_t k, uint32_t lane)
    {
        const cdna3_operands &operands = inputs.operands;
        Span span = {k, min(min((k | (operands.scaled_k - 1)) + 1, operands.k),
                            min(block_end(inputs.scales.a, k), block_end(inputs.scales.b, k)))};
        Piece piece = {};
        piece.end = span.end;
        piece.a = gather<down>(operands.a, batch, rows, span, lane);
        piece.b = gather<across>(fresh_inputs().operands.b, batch, cols, span, lane);
        piece.last = span.end >= fresh_inputs().operands.k;
        const cdna3_scales &scales = fresh_inputs().scales;
        piece.scaled =
            span.end > 0 && (Input::scaled || scales.a.values.address || scales.b.values.address);
        if (!piece.scaled) {
            return piece;
        }

        // Each lane loads the scale of one column, and passes it to the lanes that need it.
        float own_col = scale_of(scales.b, batch, cols, lane % wave_cols, k);
#pragma unroll
        for (int i = 0; i < down; i++) {
            float row_scale = scale_of(scales.a, batch, rows, piece.a.row(lane, 2 * i), k);
#pragma unroll
            for (int j = 0; j < 4 * across; j++) {
                uint32_t col = j / 4 * CDNA3_FRAGMENT + lane / CDNA3_FRAGMENT * 4 + j % 4;
                piece.scales[i][j / 4][j % 4] = row_scale * from_lane(own_col, col);
            }
        }
        return piece;
    }

    static DEVICE void add(Tile &tile, const Piece &piece)
    {
        if (!Input::scaled && !piece.scaled) {
            tile.template add<Input>(piece.a, piece.b, [](int) {});
            return;
        }
        tile.template add_scaled<Input>(
            piece.a, piece.b, [&](int i, int j, int col) { return piece.scales[i][j][col]; },
            [](int) {});
    }
};
