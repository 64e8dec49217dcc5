// Asynchronous copies of an operand whose rows, or columns, are contiguous.
#pragma once

#include "gathered_block.cuh"

// One operand's copies for one tile, step after step. A thread copies the same chunk of every 16th
// line, so all of those have one skew, and it copies the end of one line. What lies beyond the
// matrix's rows may be anything: it feeds only sums that are never stored.
template <typename Shape>
class LineCopier
{
  public:
    DEVICE LineCopier(const GatheredBlock<Shape> &block, uint32_t k_step)
        : lines(block.lines_reaching(0)), spacing(SPACING * block.pitch()),
          box_stride(block.box_stride()), step_bytes(k_step * Shape::ELEMENT_BYTES)
    {
        const int32_t spread = block.shuffled() ? 16 : 1;
        step_stride = block.mn_major() ? HOPPER_MMA_ROWS * block.pitch() : step_bytes * spread;

        const uint32_t line = gather_thread() / LINE_CHUNKS;
        const uint32_t chunk = gather_thread() % LINE_CHUNKS;
        const char *start =
            block.shuffled() ? block.address(0, 0) + line * CHUNK_BYTES : block.start_of(line);
        const int32_t at = chunk * CHUNK_BYTES - skew_of(start);
        first = {start + at * spread, swizzled_chunk(block.staged.block_offset, line, chunk), line,
                 at, block.lines_reaching(at) - static_cast<int32_t>(line)};

        const int32_t own = gather_thread();
        const uint32_t skew = block.skew_of_line(own);
        const int32_t end_at = HOPPER_BLOCK_BYTES - skew;
        end = {block.start_of(own) + end_at, block.end_of(own), gather_thread(), end_at,
               skew != 0 ? block.lines_reaching(end_at) - own : 0};
    }

    // For a step whose chunks all lie within the matrix, and have no part beyond K.
    DEVICE void copy_whole_step(uint32_t stage, uint32_t ends)
    {
#pragma unroll
        for (int i = 0; i <= COPIES; i++) {
            const Chunk chunk = chunk_of(i, stage, ends);
            if constexpr (Shape::SCALED) { // narrow scale blocks make every step short
                copy_padded_chunk_if(chunk.lines_left > 0, chunk.to, chunk.from,
                                     chunk.size_within(step_bytes));
            } else {
                copy_chunk_if(chunk.lines_left > 0, chunk.to, chunk.from);
            }
        }
        advance();
    }

    // `depth` is the step's elements of K.
    DEVICE void copy_step(const GatheredBlock<Shape> &block, uint32_t depth, uint32_t stage,
                          uint32_t ends)
    {
        const char *matrix = element_at<const char>(block.operand.matrix, 0);
        const char *beyond = matrix + block.operand.bytes;
        const uint32_t lines_in_k = block.mn_major() ? depth : HOPPER_MMA_ROWS;
        const int32_t bytes_in_k =
            block.mn_major() ? HOPPER_BLOCK_BYTES : depth * Shape::ELEMENT_BYTES;
        const auto size_of = [&](const Chunk &chunk) {
            return chunk.line % HOPPER_MMA_ROWS < lines_in_k ? chunk.size_within(bytes_in_k) : 0;
        };
        // Comparing the low halves is enough, as copy_part is right for any chunk.
        const uint32_t last_chunk = low_half(beyond) & -CHUNK_BYTES;
        uint32_t straddlers = 0;
        for_each_chunk([&](uint32_t i) {
            const Chunk chunk = chunk_of(i, stage, ends);
            const bool wanted = chunk.lines_left > 0;
            const bool straddles =
                (low_half(chunk.from) == last_chunk) | (i == 0 && chunk.from < matrix);
            copy_padded_chunk_if(wanted & !straddles, chunk.to, chunk.from, size_of(chunk));
            straddlers |= uint32_t{wanted && straddles} << i;
        });
#pragma unroll 1
        for (; __builtin_expect(straddlers != 0, false); straddlers &= straddlers - 1) {
            const Chunk chunk = chunk_of(__ffs(straddlers) - 1, stage, ends);
            const auto inside = [&](const char *edge) {
                return max(min(edge - chunk.from, ptrdiff_t{size_of(chunk)}), ptrdiff_t{0});
            };
            copy_part(chunk, inside(matrix), inside(beyond));
        }
        advance();
    }

  private:
    static constexpr int SPACING = GATHER_THREADS / LINE_CHUNKS;
    static constexpr int BOX_COPIES = HOPPER_MMA_ROWS / SPACING;
    static constexpr int COPIES = 2 * BOX_COPIES; // and then the end

    struct Chunk {
        const char *from;
        uint32_t to;
        uint32_t line;
        int32_t at;         // in bytes from the line's start
        int32_t lines_left; // this one included, that need this chunk

        DEVICE int32_t size_within(int32_t line_bytes) const
        {
            return max(min(line_bytes - at, HOPPER_CHUNK_BYTES), 0);
        }
    };

    // Leaves out those that no thread wants, where a chunk's tests take longer than a branch.
    template <typename Visit>
    DEVICE void for_each_chunk(Visit visit) const
    {
        visit(0);
        if (lines > SPACING) {
#pragma unroll
            for (int i = 1; i < BOX_COPIES; i++) {
                visit(i);
            }
            if (lines > HOPPER_MMA_ROWS) {
#pragma unroll
                for (int i = BOX_COPIES; i < COPIES; i++) {
                    visit(i);
                }
            }
        }
        visit(COPIES);
    }

    DEVICE Chunk chunk_of(uint32_t i, uint32_t stage, uint32_t ends) const
    {
        if (i == COPIES) {
            return {end.from, ends + end.to, end.line, end.at, end.lines_left};
        }
        const int32_t down = i * SPACING;
        return {first.from + (i % BOX_COPIES * spacing + i / BOX_COPIES * box_stride),
                stage + first.to + down * HOPPER_BLOCK_BYTES, first.line + down, first.at,
                first.lines_left - down};
    }

    // For a chunk across the matrix's first or last byte: even a padded copy counts as reading all.
    static DEVICE void copy_part(const Chunk &chunk, uint32_t begin, uint32_t end)
    {
        store_shared4(chunk.to, uint4{});
#pragma unroll 1
        for (uint32_t byte = begin; byte < end;) {
            if (byte % 4 == 0 && byte + 4 <= end) {
                copy_async_if<4>(true, chunk.to + byte, chunk.from + byte);
                byte += 4;
            } else {
                using Element = GatheredElement<Shape>;
                store_shared_element(chunk.to + byte,
                                     *reinterpret_cast<const Element *>(chunk.from + byte));
                byte += sizeof(Element);
            }
        }
    }

    DEVICE void advance()
    {
        first.from += step_stride;
        end.from += step_stride;
    }

    Chunk first;
    Chunk end;
    const int32_t lines;
    const int64_t spacing;
    const int64_t box_stride;
    const int32_t step_bytes;
    int64_t step_stride;
};
