// Quantisation to either fp8 encoding, by the arithmetic that every backend shares.
#include "encode.hip"
#include "matrix.hip"
#include "quantize/params.h"
#include "schedule.hip"

// The values that one lane quantises together.
struct InputRun {
    const cdna3_quantize_params &params;
    uint32_t batch;
    uint32_t row;
    uint32_t col;
    int count; // columns left in the block; may be negative

    DEVICE Run load() const
    {
        uint64_t address = address_of(params.in, batch, row, col);
        Run values = load_run(params.in, address, count);
        if (params.flags & GEMMRT_QUANTIZE_SILU_MUL) {
            Run up = load_run(params.in, address + params.cols * params.in.stride_col, count);
#pragma unroll
            for (int i = 0; i < CDNA3_RUN; i++) {
                values[i] = quantize_silu_mul(values[i], up[i]);
            }
        }
        return values;
    }

    DEVICE void store(Run values, float scale) const
    {
        float inverse = 1.0F / scale;
#pragma unroll
        for (int i = 0; i < CDNA3_RUN; i++) {
            values[i] = quantize_limit(values[i], inverse, params.max);
        }
        store_run<uint8_t>(address_of(params.out, batch, row, col), params.out.stride_col,
                           encode(values, params.out.dtype), count);
    }
};

DEVICE bool is_given(const cdna3_quantize_params &params)
{
    return params.flags & GEMMRT_QUANTIZE_GIVEN_SCALE;
}

// A block's scale: the one at `address` if it is given, or else one for its largest magnitude,
// which `writes` puts there.
DEVICE float settle_scale(const cdna3_quantize_params &params, uint64_t address, float largest,
                          bool writes)
{
    uint32_t dtype = params.scale.values.dtype;
    if (is_given(params)) {
        return load_scale(address, dtype);
    }
    float scale = quantize_scale(largest, params.max);
    scale = params.flags & GEMMRT_QUANTIZE_POW2_SCALE ? quantize_pow2_scale(scale) : scale;
    if (writes && dtype == GEMMRT_E8M0) {
        store_global(address, uint8_t(__builtin_bit_cast(uint32_t, scale) >> 23));
    } else if (writes) {
        store_global(address, scale);
    }
    return scale;
}

// Blocks of one row that fit a wave's registers, in one pass. Each wave takes a row.
DEVICE void quantize_row_blocks(const Work &work)
{
    const auto &params = kernel_params<cdna3_quantize_params>();
    Thread thread;
    if (thread.wave >= work.rows) {
        return;
    }
    uint32_t lanes = 1U << params.lanes_log2;
    uint32_t block =
        work.tile_col * (CDNA3_WAVE >> params.lanes_log2) + (thread.lane >> params.lanes_log2);
    uint32_t width = min(params.scale.block_k.value, params.cols);
    uint32_t in_block = (thread.lane & (lanes - 1)) * CDNA3_RUN;
    uint32_t col = block * width + in_block;
    InputRun run = {params, work.batch, work.first_row + thread.wave, col,
                    min(int(width - in_block), int(params.cols - col))};

    Run values = run.count > 0 ? run.load() : Run(0.0F);
    float largest = largest_in_lanes(largest_in_run(values, 0.0F), thread.lane, lanes);
    if (run.count > 0) {
        uint64_t address = address_of(params.scale.values, work.batch, run.row, block);
        run.store(values, settle_scale(params, address, largest, in_block == 0));
    }
}

// Any block, in two passes over it. A workgroup takes a block, or a range of its rows.
class BlockQuantizer
{
  public:
    static constexpr int lds_bytes = CDNA3_QUANTIZE_WAVES * sizeof(float);

    static DEVICE void run(char *lds, const Work &work)
    {
        const auto &params = kernel_params<cdna3_quantize_params>();
        Thread thread;
        float largest = 0.0F;
        if (params.phase == CDNA3_QUANTIZE_STORE) {
            for (uint32_t i = thread.index; i < params.schedule.splits.value;
                 i += CDNA3_QUANTIZE_THREADS) {
                largest = __builtin_fmaxf(largest, load_global<float>(maximum_of(params, work, i)));
            }
        } else if (!is_given(params)) {
            for_each_run(params, work, thread, [&](const InputRun &run) {
                largest = largest_in_run(run.load(), largest);
            });
        }
        largest = largest_in_workgroup(largest, lds, thread);

        if (params.phase == CDNA3_QUANTIZE_MEASURE) {
            if (thread.index == 0) {
                store_global(maximum_of(params, work, work.split), largest);
            }
            return;
        }
        const auto &again = kernel_params<cdna3_quantize_params>();
        uint32_t block = divide(work.first_row, again.scale.block_rows);
        float scale =
            settle_scale(again, address_of(again.scale.values, work.batch, block, work.tile_col),
                         largest, thread.index == 0 && work.split == 0);
        for_each_run(kernel_params<cdna3_quantize_params>(), work, thread,
                     [&](const InputRun &run) { run.store(run.load(), scale); });
    }

  private:
    static DEVICE uint64_t maximum_of(const cdna3_quantize_params &params, const Work &work,
                                      uint32_t split)
    {
        const cdna3_schedule &schedule = params.schedule;
        uint32_t block = work.batch * schedule.tiles.value +
                         divide(work.first_row, schedule.tile_rows) * schedule.tiles_across.value +
                         work.tile_col;
        return params.maxima + sizeof(float) * uint64_t(block * schedule.splits.value + split);
    }

    template <class Visit>
    static DEVICE void for_each_run(const cdna3_quantize_params &params, const Work &work,
                                    Thread thread, Visit visit)
    {
        uint32_t lanes = 1U << params.lanes_log2;
        uint32_t first_col = work.tile_col * params.scale.block_k.value;
        uint32_t end_col = first_col + min(params.scale.block_k.value, params.cols - first_col);
        uint32_t first_row = work.split * params.split_rows;
        uint32_t end_row = min(first_row + params.split_rows, work.rows);
        for (uint32_t row = first_row + (thread.index >> params.lanes_log2); row < end_row;
             row += CDNA3_QUANTIZE_THREADS >> params.lanes_log2) {
            for (uint32_t col = first_col + (thread.index & (lanes - 1)) * CDNA3_RUN; col < end_col;
                 col += lanes * CDNA3_RUN) {
                visit(InputRun{params, work.batch, work.first_row + row, col, int(end_col - col)});
            }
        }
    }

    static DEVICE float largest_in_workgroup(float largest, char *lds, Thread thread)
    {
        largest = largest_in_lanes(largest, thread.lane, CDNA3_WAVE);
        if (thread.lane == 0) {
            lds_at<float>(lds, thread.wave * sizeof(float)) = largest;
        }
        sync_workgroup();
#pragma unroll
        for (int wave = 0; wave < CDNA3_QUANTIZE_WAVES; wave++) {
            largest = __builtin_fmaxf(largest, lds_at<float>(lds, wave * sizeof(float)));
        }
        return largest;
    }
};

KERNEL(CDNA3_QUANTIZE_THREADS, CDNA3_SWEEP_WAVES_PER_SIMD) quantize_rows(cdna3_quantize_params)
{
    for_each_work_item<cdna3_quantize_params>([](const Work &work) { quantize_row_blocks(work); });
}

KERNEL(CDNA3_QUANTIZE_THREADS, CDNA3_SWEEP_WAVES_PER_SIMD) quantize_blocks(cdna3_quantize_params)
{
    run_with_lds<cdna3_quantize_params, BlockQuantizer>();
}
