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

template <int Across>
constexpr int WAVE_SCRATCH_BYTES = CDNA3_FRAGMENT * SumRows<Across * CDNA3_FRAGMENT>::row_bytes;

// Stores a wave's tile, which begins `wave_row` rows into the work item. Each wave has its own part
// of `lds`. The loops stay rolled, so that the epilogue's branches exist once.
template <class Finisher, int Down, int Across>
DEVICE void store_wave_tile(const Accumulators<Down, Across> &tile, char *lds, const Work &work,
                            uint32_t wave_row, uint32_t first_col)
{
    using Rows = SumRows<Across * CDNA3_FRAGMENT>;
    const auto &params = kernel_params<cdna3_gemm_params>();
    Thread thread;
    Rows rows{lds + thread.wave * WAVE_SCRATCH_BYTES<Across>};
    uint32_t run = thread.lane % Rows::runs_per_row;
    Finisher finisher(params.epilogue, work, first_col + run * CDNA3_RUN);

#pragma nounroll
    for (uint32_t done = 0; done < Down * CDNA3_FRAGMENT && wave_row + done < work.rows;
         done += CDNA3_WAVE / Rows::runs_per_row) {
#pragma unroll
        for (uint32_t i = 0; i < Down; i++) {
            if (done == i * CDNA3_FRAGMENT) {
                rows.write(0, thread.lane, tile.sums[i]);
            }
            sync_wave();
        }
        uint32_t row = done + thread.lane / Rows::runs_per_row;
        Run sums = rows.read(row % CDNA3_FRAGMENT, run);
        sync_wave();
        if (wave_row + row < work.rows) {
            finisher.finish(wave_row + row, sums);
        }
    }
}
