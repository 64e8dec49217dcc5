// How a step of 16 rows lies in the LDS.
//
// A plane holds 64 bytes of each row. They are cut into pieces, which are dealt to the four lanes
// of the row in turn, and a lane reads all its pieces at once. With pieces of 8 values, an MFMA's
// operands then all lie in one group of 32 k, and so take one scale. No access has a bank conflict.
#pragma once

#include "device.hip"
#include "params.h"

constexpr int PLANE_CHUNKS = 4; // of each row
constexpr int PLANE_BYTES = CDNA3_WAVE * CDNA3_CHUNK_BYTES;

template <int Bits, int PieceBytes>
struct Planes {
    static constexpr int row_chunks = CDNA3_STEP_K * Bits / 8 / CDNA3_CHUNK_BYTES;
    static constexpr int count = row_chunks / PLANE_CHUNKS;
    static constexpr int bytes = count * PLANE_BYTES;

    static DEVICE void write(char *lds, uint32_t row, uint32_t chunk, Chunk values)
    {
        using Piece = Vector<uint32_t, PieceBytes / 4>;
        struct Pieces {
            Piece at[pieces];
        };
        uint32_t first = chunk % PLANE_CHUNKS * pieces;
        uint32_t offset = row / CDNA3_FRAGMENT * bytes + first / 4 * PieceBytes +
                          place(chunk / PLANE_CHUNKS, row % CDNA3_FRAGMENT, first % 4);
#pragma unroll
        for (int i = 0; i < pieces; i++) {
            lds_at<Piece>(lds + i * quarter_bytes, offset) =
                __builtin_bit_cast(Pieces, values).at[i];
        }
    }

    static DEVICE void read(Chunk (&out)[count], char *lds, uint32_t lane)
    {
#pragma unroll
        for (int plane = 0; plane < count; plane++) {
            out[plane] =
                lds_at<Chunk>(lds, place(plane, lane % CDNA3_FRAGMENT, lane / CDNA3_FRAGMENT));
        }
    }

  private:
    static constexpr int pieces = CDNA3_CHUNK_BYTES / PieceBytes; // in a chunk
    static constexpr int quarter_bytes = PLANE_BYTES / 4;

    static DEVICE uint32_t place(uint32_t plane, uint32_t row, uint32_t quarter)
    {
        uint32_t swizzle = (quarter / pieces * 2 + plane % 2) * pieces;
        return plane * PLANE_BYTES + quarter * quarter_bytes + (row ^ swizzle) * CDNA3_CHUNK_BYTES;
    }
};
