// From sums to D. Sums pass through the LDS, so that adjacent lanes store whole cache lines.
#pragma once

#include "matrix.hip"
#include "multiply.hip"
#include "schedule.hip"

// Finishes one lane's run of columns, in any number of rows.
class RunFinisher
{
  public:
    DEVICE RunFinisher(const cdna3_epilogue &params, const Work &work, uint32_t col)
        : epilogue(params), count(int(params.cols - col)),
          c(address_of(params.c, work.batch, work.first_row, col)),
          d(address_of(params.d, work.batch, work.first_row, col) +
            work.split * params.stride_split),
          column_scale(load_columns(params.column_scale, work.batch, col, 1.0F)),
          bias(load_columns(params.bias, work.batch, col, -0.0F))
    {
    }

    DEVICE void finish(uint32_t row, Run sums) const
    {
        Run values = sums * column_scale * epilogue.alpha;
        if (epilogue.c.address != 0) {
            Run addend = load_run(epilogue.c, c + row * epilogue.c.stride_row, count);
            values = __builtin_elementwise_fma(addend, Run(epilogue.beta), values);
        }
        store_floats(epilogue.d, d + row * epilogue.d.stride_row, values + bias, count);
    }

  private:
    const cdna3_epilogue &epilogue;
    int count; // columns left in the row; may be negative
    uint64_t c;
    uint64_t d;
    Run column_scale;
    Run bias;

    DEVICE Run load_columns(const cdna3_matrix &row, uint32_t batch, uint32_t col,
                            float absent) const
    {
        return row.address ? load_run(row, address_of(row, batch, 0, col), count) : Run(absent);
    }
};

// A wave stores 16 rows at a time. The padding keeps them out of each other's banks.
template <int Across>
constexpr int WAVE_SCRATCH_BYTES =
    CDNA3_FRAGMENT * (SumRows<Across * CDNA3_FRAGMENT>::row_bytes + CDNA3_CHUNK_BYTES);

// The epilogue of a GEMM, for the part of a work item from `first_row` (in the item) and
// `first_col` on. It is made while the first loads are on their way, and a plain D needs no
// argument after that.
class GemmEpilogue
{
  public:
    DEVICE GemmEpilogue(const cdna3_operands &operands, const Work &item, uint32_t row,
                        uint32_t col)
        : work(item), first_row(row), first_col(col)
    {
        const cdna3_plain_output d = load_together(kernel_params<cdna3_gemm_params>().plain);
        dtype = d.dtype;
        stride = d.stride_row;
        uint32_t size = dtype == GEMMRT_F32 ? 4 : 2;
        origin = d.address + work.batch * d.stride_batch + work.split * d.stride_split +
                 uint64_t(work.first_row + row) * stride + uint64_t(col) * size;
        bytes = max(int(work.rows - row), 0) * stride;
        row_bytes = max(int(operands.n - col), 0) * size;
        asm volatile("" : "+s"(origin), "+s"(bytes), "+s"(row_bytes), "+s"(dtype), "+s"(stride));
    }

    // Where a lane puts its sums in the LDS, where it takes a chunk of a row back, and where that
    // goes in D. A kernel with registers to spare finds them before its main loop.
    struct Places {
        uint32_t written;
        uint32_t read;
        uint32_t stored;
    };

    template <int Across>
    DEVICE Places places() const
    {
        Thread thread;
        uint32_t size = dtype == GEMMRT_F32 ? 4 : 2;
        uint32_t row_shift = __builtin_ctz(Across * size);
        uint32_t pitch = (Across * size + 1) * CDNA3_CHUNK_BYTES;
        uint32_t row = thread.lane >> row_shift;
        uint32_t byte = (thread.lane - (row << row_shift)) * CDNA3_CHUNK_BYTES;
        uint32_t scratch = thread.wave * WAVE_SCRATCH_BYTES<Across>;
        Places found = {scratch + thread.lane % CDNA3_FRAGMENT * pitch +
                            thread.lane / CDNA3_FRAGMENT * 4 * size,
                        scratch + row * pitch + byte, offset_of(row, byte)};
        asm volatile("" : "+v"(found.written), "+v"(found.read), "+v"(found.stored));
        return found;
    }

    template <int Down, int Across>
    DEVICE void store_tile(const Accumulators<Down, Across> &tile, char *lds, Places at) const
    {
        if (dtype_is(GEMMRT_F16)) {
            store_plain<2>(tile, lds, at, [](Float4 sums) { return narrow(sums, GEMMRT_F16); });
        } else if (dtype_is(GEMMRT_BF16)) {
            store_plain<2>(tile, lds, at, [](Float4 sums) { return narrow(sums, GEMMRT_BF16); });
        } else if (dtype_is(GEMMRT_F32)) {
            store_plain<4>(tile, lds, at, [](Float4 sums) { return sums; });
        } else {
            Thread thread;
            store_with_terms(tile, lds + thread.wave * WAVE_SCRATCH_BYTES<Across>, thread.lane);
        }
    }

    // Where the values from `col` on go in a plain D, if a chunk begins with them.
    DEVICE uint32_t place_of_share(uint32_t row, uint32_t col) const
    {
        uint32_t byte = col * (dtype == GEMMRT_F32 ? 4 : 2);
        uint32_t stored = byte % CDNA3_CHUNK_BYTES == 0 ? offset_of(row, byte) : OUT_OF_RANGE;
        asm volatile("" : "+v"(stored));
        return stored;
    }

    // Adjacent lanes have adjacent shares of a run, and the first of them stores it. With `else`
    // between the cases, the compiler would keep masks in all of them for the last one's branch.
    template <int Count>
    DEVICE void store_share(Vector<float, Count> sums, uint32_t row, uint32_t col,
                            uint32_t stored) const
    {
        if (dtype_is(GEMMRT_F16)) {
            store_chunk(stored, with_next_lanes<4>(narrow(sums, GEMMRT_F16)));
            end_if_last(work);
        }
        if (dtype_is(GEMMRT_BF16)) {
            store_chunk(stored, with_next_lanes<4>(narrow(sums, GEMMRT_BF16)));
            end_if_last(work);
        }
        if (dtype_is(GEMMRT_F32)) {
            store_chunk(stored, __builtin_bit_cast(Chunk, with_next_lanes<4>(sums)));
            if constexpr (Count == CDNA3_RUN) {
                const Float4 rest = sums.hi;
                store_chunk(stored + CDNA3_CHUNK_BYTES, __builtin_bit_cast(Chunk, rest));
            }
            end_if_last(work);
        }
        if (dtype_is(GEMMRT_DTYPE_NONE)) {
            Run run = with_next_lanes<CDNA3_RUN>(sums);
            if (col % CDNA3_RUN == 0 && first_row + row < work.rows) {
                RunFinisher(kernel_params<cdna3_gemm_params>().epilogue, work, first_col + col)
                    .finish(first_row + row, run);
            }
        }
    }

  private:
    Work work;
    uint32_t first_row;
    uint32_t first_col;
    mutable uint32_t dtype;
    uint32_t stride;
    uint64_t origin;
    uint32_t bytes;     // up to the end of the item's rows
    uint32_t row_bytes; // up to the end of a row

    // Testing one by one takes fewer branches than the tree that the compiler would make.
    DEVICE bool dtype_is(uint32_t wanted) const
    {
        asm volatile("" : "+s"(dtype));
        return dtype == wanted;
    }

    DEVICE uint32_t offset_of(uint32_t row, uint32_t byte) const
    {
        return byte < row_bytes ? row * stride + byte : OUT_OF_RANGE;
    }

    DEVICE void store_chunk(uint32_t offset, Chunk chunk) const
    {
        __builtin_amdgcn_raw_buffer_store_b128(chunk, raw_buffer(origin, bytes), offset, 0, 0);
    }

    // The sums are rounded before they pass through the LDS. Each 16 rows are stored while the next
    // are on their way back.
    template <int Size, int Down, int Across, class Round>
    DEVICE void store_plain(const Accumulators<Down, Across> &tile, char *lds, Places at,
                            Round round) const
    {
        using Quad = decltype(round(Float4()));
        constexpr int chunks_per_row = Across * Size;
        constexpr int pitch = (chunks_per_row + 1) * CDNA3_CHUNK_BYTES;
        constexpr int rows_per_store = CDNA3_WAVE / chunks_per_row;
        constexpr int stores = CDNA3_FRAGMENT / rows_per_store;
        Chunk chunks[Down][stores];
#pragma unroll
        for (int i = 0; i <= Down; i++) {
#pragma unroll
            for (int j = 0; j < Across && i < Down; j++) {
                lds_at<Quad>(lds + 4 * j * sizeof(Quad), at.written) = round(tile.sums[i][j]);
            }
            sync_wave();
#pragma unroll
            for (int s = 0; s < stores && i < Down; s++) {
                chunks[i][s] = lds_at<Chunk>(lds + s * rows_per_store * pitch, at.read);
            }
            sync_wave();
#pragma unroll
            for (int s = 0; s < stores && i > 0; s++) {
                store_chunk(at.stored, chunks[i - 1][s]);
                at.stored += rows_per_store * stride;
            }
        }
        end_if_last(work);
    }

    // The loops stay rolled, so that the finisher's branches exist once.
    template <int Down, int Across>
    DEVICE void store_with_terms(const Accumulators<Down, Across> &tile, char *lds,
                                 uint32_t lane) const
    {
        using Rows = SumRows<Across * CDNA3_FRAGMENT>;
        Rows rows{lds};
        uint32_t run = lane % Rows::runs_per_row;
        RunFinisher finisher(kernel_params<cdna3_gemm_params>().epilogue, work,
                             first_col + run * CDNA3_RUN);

#pragma nounroll
        for (uint32_t done = 0; done < Down * CDNA3_FRAGMENT && first_row + done < work.rows;
             done += CDNA3_WAVE / Rows::runs_per_row) {
#pragma unroll
            for (uint32_t i = 0; i < Down; i++) {
                if (done == i * CDNA3_FRAGMENT) {
                    rows.write(0, lane, tile.sums[i]);
                }
                sync_wave();
            }
            uint32_t row = done + lane / Rows::runs_per_row;
            Run sums = rows.read(row % CDNA3_FRAGMENT, run);
            sync_wave();
            if (first_row + row < work.rows) {
                finisher.finish(first_row + row, sums);
            }
        }
    }
};
