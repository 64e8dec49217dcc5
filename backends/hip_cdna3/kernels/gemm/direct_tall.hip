// The 128x256 tile for pre-shuffled fp8 weights. Four waves stand side by side, each with 128 sums
// in a lane, and two workgroups share a compute unit. That leaves registers for one K step of the
// weights and for half of A's rows, so each is loaded again as soon as it has been used:
//
//   upper rows  B0 B1 B2 B3   A's next step goes to the LDS; under B3 the lower rows are read
//   lower rows  B0 B1 B2 B3   each B is then asked for anew; under B3, after the step's one
//                             barrier, the next step's upper rows are read
#pragma once

#include "copiers.hip"
#include "epilogue.hip"
#include "scales.hip"

template <class Epilogue>
class TallDirectKernel
{
    static constexpr int threads = 4 * CDNA3_WAVE;
    static constexpr int down = 8;
    static constexpr int across = 4;
    static constexpr int band = down / 2;
    static constexpr int a_bytes = down * CDNA3_FRAGMENT * CDNA3_STEP_BYTES;
    using CopyA = RowCopier<down * CDNA3_FRAGMENT, threads>;
    using Scales = RowScales<2, CDNA3_WAVE>; // a lane loads one for each band

    struct Staged {
        Chunk parts[CopyA::loads];
    };

  public:
    static constexpr int lds_bytes = 2 * a_bytes;

    static DEVICE void run(char *lds, const Work &work)
    {
        const cdna3_operands operands = load_operands();
        TallDirectKernel kernel(operands, lds, work);
        const Epilogue epilogue = kernel.fill_pipeline(operands, work);
        int k = kernel.k_range.begin;
        do {
            kernel.step(k);
            k += CDNA3_STEP_BYTES;
        } while (k < kernel.k_range.end);
        sync_workgroup(); // the last step has read ahead
        epilogue.store_tile(kernel.tile, lds, epilogue.template places<across>());
    }

  private:
    Thread thread;
    KRange k_range;
    uint32_t first_col;
    char *lds;
    uint32_t read_offset;  // in the buffer being read
    uint32_t write_offset; // in the other
    BandFetcher a_fetcher;
    BandFetcher b_fetcher;
    Staged first_a;
    Scales scales;
    Scales::Fetched fetched;
    Staged next_a;
    Fragments<down> a; // of which one band is live
    Fragments<across> b;
    Accumulators<down, across> tile;

    DEVICE TallDirectKernel(const cdna3_operands &operands, char *memory, const Work &work)
        : k_range(k_range_of<fp8>(operands, work)),
          first_col((work.tile_col * 4 + thread.wave) * across * CDNA3_FRAGMENT), lds(memory),
          read_offset(CopyA::place(a.row(thread.lane, 0), a.chunk(thread.lane, 0))),
          write_offset(CopyA::place(thread.index / CHUNKS_PER_ROW, thread.index % CHUNKS_PER_ROW)),
          a_fetcher(operands.a, work.batch, work.first_row, work.rows, k_range,
                    thread.index / CHUNKS_PER_ROW, thread.index % CHUNKS_PER_ROW),
          b_fetcher(operands.b, work.batch, first_col,
                    min(int(operands.n - first_col), across * CDNA3_FRAGMENT), k_range,
                    b.row(thread.lane, 0), b.chunk(thread.lane, 0)),
          first_a(fetch_first_a()),
          scales(work, {0, first_col, operands.n, k_range, CDNA3_STEP_BYTES}, thread.lane)
    {
    }

    DEVICE void fetch_a(Staged &staged, int part, int k) const
    {
        staged.parts[part] = a_fetcher.fetch(part * CopyA::rows_per_load, 0, k);
    }

    DEVICE Staged fetch_first_a() const
    {
        Staged staged;
#pragma unroll
        for (int part = 0; part < CopyA::loads; part++) {
            fetch_a(staged, part, k_range.begin);
        }
        return staged;
    }

    DEVICE void write_a(const Staged &staged, int part) const
    {
        lds_at<Chunk>(lds + part * CopyA::rows_per_load * CDNA3_STEP_BYTES, write_offset) =
            staged.parts[part];
    }

    DEVICE void read_a(int i)
    {
        char *rows = lds + i * CDNA3_FRAGMENT * CDNA3_STEP_BYTES;
        a.chunks[2 * i] = lds_at<Chunk>(rows, read_offset);
        a.chunks[2 * i + 1] = lds_at<Chunk>(rows, read_offset ^ CDNA3_STEP_BYTES / 2);
    }

    DEVICE void fetch_b(int j, int k)
    {
        b.chunks[2 * j] = b_fetcher.fetch(j * CDNA3_FRAGMENT, 0, k);
        b.chunks[2 * j + 1] = b_fetcher.fetch(j * CDNA3_FRAGMENT, CHUNKS_PER_ROW / 2, k);
    }

    // The loads are issued in the order of the main loop, whose waits count them.
    DEVICE Epilogue fill_pipeline(const cdna3_operands &operands, const Work &work)
    {
        keep_order();
        scales.fetch(fetched, k_range.begin);
#pragma unroll
        for (int i = 0; i < CopyA::loads + across; i++) {
            keep_order();
            i < CopyA::loads ? fetch_a(next_a, i, k_range.begin + CDNA3_STEP_BYTES)
                             : fetch_b(i - CopyA::loads, k_range.begin);
        }
        keep_order();
        const Epilogue epilogue(operands, work, 0, first_col);
        scales.start();
#pragma unroll
        for (int part = 0; part < CopyA::loads; part++) {
            write_a(first_a, part);
        }
        write_offset ^= a_bytes;
        sync_workgroup();
#pragma unroll
        for (int i = 0; i < band; i++) {
            read_a(i);
        }
        return epilogue;
    }

    // What can be done once fragment t of the step at k has been multiplied.
    DEVICE void refill_after(int t, int k)
    {
        bool lower = t >= band * across;
        int j = t / band % across;
        int i = t % band;
        if (lower && j == across - 1 && i == 0) {
            sync_workgroup();
            read_offset ^= a_bytes;
            write_offset ^= a_bytes;
        }
        if (j == across - 1) {
            read_a(lower ? i : band + i);
        }
        if (!lower && i == 1) {
            write_a(next_a, j);
            keep_order();
            fetch_a(next_a, j, k + 2 * CDNA3_STEP_BYTES);
        }
        if (lower && i == band - 1) {
            fetch_b(j, k + CDNA3_STEP_BYTES);
        }
        keep_order();
    }

    DEVICE void step(int k)
    {
        const Scales::Step own = scales.combine(fetched, 0, k);
        keep_order();
        scales.fetch(fetched, k + CDNA3_STEP_BYTES);
        float row_scales[down];
        tile.template add_scaled<fp8, band>(
            a, b, [&](int i, int, int) { return row_scales[i]; },
            [&](int t) {
                if (t > 0) {
                    refill_after(t - 1, k);
                }
                if (t / band % across == 0) {
                    uint32_t source = thread.lane % CDNA3_FRAGMENT + t % band * CDNA3_FRAGMENT;
                    int half = t / (band * across);
                    row_scales[half * band + t % band] = from_lane(own.rows[half], source);
                }
            });
        refill_after(tile.count - 1, k);
    }
};
