// How the fast kernels load a wave's scales, and multiply a K step by them. Each way is made once
// the first operands have been asked for, and has:
//   fetch(Fetched &, k)         asks for the scales of a step
//   start()                     once the first steps have been asked for
//   combine(Fetched, stage, k)  gives a Step, for each step in turn; the Fetched is then free
//   multiply(tile, a, b, Step, between)
// Rows and steps past the end repeat the last one.
#pragma once

#include "operands.hip"

// One operand's scales, from the block of `first_row` on. An absent scale is an empty buffer, whose
// zeros become ones.
class ScaleSource
{
  public:
    // A load of each size. Only that of the dtype is in range, so no branch parts a load from its
    // wait.
    struct AnyDtype {
        uint32_t word;
        uint32_t half;
        uint32_t byte;
    };

    DEVICE ScaleSource(const cdna3_scale &layout, uint32_t batch, uint32_t first_row)
        : scale(layout), first_block(divide(first_row, layout.block_rows)),
          buffer(raw_buffer(address_of(layout.values, batch, first_block, 0),
                            uniform(layout.values.address ? OUT_OF_RANGE : 0))),
          absent_bits(layout.values.address ? 0 : __builtin_bit_cast(uint32_t, 1.0F))
    {
    }

    DEVICE uint32_t offset_of_row(uint32_t row) const
    {
        return (divide(row, scale.block_rows) - first_block) * uint32_t(scale.values.stride_row);
    }

    DEVICE uint32_t offset_of_k(int k) const
    {
        return divide(k, scale.block_k) * uint32_t(scale.values.stride_col);
    }

    DEVICE uint32_t fetch_f32(uint32_t row_offset, int k) const
    {
        return __builtin_amdgcn_raw_buffer_load_b32(buffer, row_offset, offset_of_k(k), 0);
    }

    DEVICE float value(uint32_t fetched) const
    {
        return __builtin_bit_cast(float, fetched | absent_bits);
    }

    DEVICE AnyDtype fetch(uint32_t offset) const
    {
        uint32_t dtype = scale.values.dtype;
        auto unless = [&](bool wanted) { return offset + (wanted ? 0 : OUT_OF_RANGE); };
        return {__builtin_amdgcn_raw_buffer_load_b32(buffer, unless(dtype == GEMMRT_F32), 0, 0),
                __builtin_amdgcn_raw_buffer_load_b16(
                    buffer, unless(dtype == GEMMRT_F16 || dtype == GEMMRT_BF16), 0, 0),
                __builtin_amdgcn_raw_buffer_load_b8(buffer, unless(dtype == GEMMRT_E8M0), 0, 0)};
    }

    DEVICE float value(const AnyDtype &fetched) const
    {
        uint32_t dtype = scale.values.dtype;
        float wide = value(fetched.word | fetched.half << 16);
        float half = __builtin_bit_cast(_Float16, uint16_t(fetched.half));
        float power = widen_e8m0(uint8_t(fetched.byte));
        wide = dtype == GEMMRT_F16 ? half : wide;
        return dtype == GEMMRT_E8M0 ? power : wide;
    }

  private:
    cdna3_scale scale;
    uint32_t first_block;
    __amdgpu_buffer_rsrc_t buffer;
    uint32_t absent_bits;
};

DEVICE cdna3_scales load_scales()
{
    keep_order();
    return load_together(kernel_params<cdna3_gemm_params>().inputs.scales);
}

// The part of a work item that a wave computes. It takes a K step every `k_stride` bytes.
struct WavePart {
    uint32_t first_row; // in the item
    uint32_t first_col; // in D
    uint32_t n;
    KRange k_range;
    int k_stride;
};

// B's scale, where a wave's columns lie in one block. Each lane holds that of one step, so only
// every 60th step loads any.
class WeightScale
{
  public:
    DEVICE WeightScale(const cdna3_scales &layouts, const Work &work, const WavePart &part)
        : source(layouts.b, work.batch, min(part.first_col, part.n - 1)),
          last_k(part.k_range.end - 1), k_stride(part.k_stride), first(fetch(part.k_range.begin))
    {
    }

    DEVICE void start() { held = source.value(first); }

    DEVICE float next(int stage, int k)
    {
        // A multiple of every depth: a branch between stages would cost the compiler registers.
        constexpr int steps_held = 60;
        if (stage == 0 && __builtin_expect(step == steps_held, 0)) {
            held = source.value(fetch(k));
            step = 0;
        }
        return __builtin_bit_cast(float,
                                  __builtin_amdgcn_readlane(__builtin_bit_cast(int, held), step++));
    }

  private:
    ScaleSource source;
    int last_k;
    int k_stride;
    ScaleSource::AnyDtype first;
    float held;
    int step = 0;

    DEVICE ScaleSource::AnyDtype fetch(int k) const
    {
        return source.fetch(source.offset_of_k(min(k + int(Thread().lane) * k_stride, last_k)));
    }
};

// A's f32 scales times B's, for `Count` rows in each lane that are `Apart` rows apart.
template <int Count, int Apart>
class RowScales
{
  public:
    struct Fetched {
        uint32_t a[Count];
    };

    struct Step {
        float rows[Count];
    };

    DEVICE RowScales(const Work &work, const WavePart &part, uint32_t lane,
                     const cdna3_scales &layouts = load_scales())
        : a(layouts.a, work.batch, work.first_row), b(layouts, work, part),
          last_k(part.k_range.end - 1)
    {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            uint32_t row = min(part.first_row + lane % Apart + i * Apart, work.rows - 1);
            offsets[i] = a.offset_of_row(work.first_row + row);
        }
    }

    DEVICE void fetch(Fetched &fetched, int k) const
    {
#pragma unroll
        for (int i = 0; i < Count; i++) {
            fetched.a[i] = a.fetch_f32(offsets[i], min(k, last_k));
        }
    }

    DEVICE void start() { b.start(); }

    DEVICE Step combine(const Fetched &fetched, int stage, int k)
    {
        float weight_scale = b.next(stage, k);
        Step step;
#pragma unroll
        for (int i = 0; i < Count; i++) {
            step.rows[i] = a.value(fetched.a[i]) * weight_scale;
            // Left alone, the product sinks to its use, past the next fetch into `fetched`.
            asm volatile("" : "+v"(step.rows[i]));
        }
        return step;
    }

    template <int Across, class Between>
    static DEVICE void multiply(Accumulators<Count, Across> &tile, const Fragments<Count> &a,
                                const Fragments<Across> &b, const Step &step, Between between)
    {
        tile.template add_scaled<fp8>(a, b, [&](int i, int, int) { return step.rows[i]; }, between);
        tile.settle();
    }

  private:
    ScaleSource a;
    WeightScale b;
    int last_k;
    uint32_t offsets[Count];
};

// A scale of any dtype for each 32 k of each row, of A and of B. A fragment has 64 of them in a
// step, one for each lane. B's lie so that each row of 16 lanes holds those of its own columns.
template <int Down, int Across>
class FineScales
{
  public:
    struct Fetched {
        ScaleSource::AnyDtype a[Down];
        ScaleSource::AnyDtype b[Across];
    };

    struct Step {
        float rows[Down][FINE_BLOCKS];
        float cols[Across];
    };

    DEVICE FineScales(const Work &work, const WavePart &part, uint32_t own_lane,
                      const cdna3_scales &layouts = load_scales())
        : a(layouts.a, work.batch, work.first_row),
          b(layouts.b, work.batch, min(part.first_col, part.n - 1)), last_k(part.k_range.end - 1),
          lane(own_lane)
    {
#pragma unroll
        for (int i = 0; i < Down; i++) {
            uint32_t row = part.first_row + i * CDNA3_FRAGMENT + lane / 4;
            a_offsets[i] = a.offset_of_row(work.first_row + min(row, work.rows - 1));
        }
#pragma unroll
        for (int j = 0; j < Across; j++) {
            b_offsets[j] =
                b.offset_of_row(min(part.first_col + j * CDNA3_FRAGMENT + lane / 4, part.n - 1));
        }
    }

    DEVICE void fetch(Fetched &fetched, int k) const
    {
        k = min(k + int(lane % FINE_BLOCKS * CDNA3_FINE_K), last_k);
#pragma unroll
        for (int i = 0; i < Down; i++) {
            fetched.a[i] = a.fetch(a_offsets[i] + a.offset_of_k(k));
        }
#pragma unroll
        for (int j = 0; j < Across; j++) {
            fetched.b[j] = b.fetch(b_offsets[j] + b.offset_of_k(k));
        }
    }

    DEVICE void start() {}

    DEVICE Step combine(const Fetched &fetched, int, int) const
    {
        Step step;
#pragma unroll
        for (int i = 0; i < Down * FINE_BLOCKS; i++) {
            step.rows[i / FINE_BLOCKS][i % FINE_BLOCKS] =
                from_lane(a.value(fetched.a[i / FINE_BLOCKS]),
                          lane % CDNA3_FRAGMENT * FINE_BLOCKS + i % FINE_BLOCKS);
        }
#pragma unroll
        for (int j = 0; j < Across; j++) {
            step.cols[j] = b.value(fetched.b[j]);
            asm volatile("" : "+v"(step.cols[j]));
        }
        return step;
    }

    template <class Between>
    DEVICE void multiply(Accumulators<Down, Across> &tile, const Fragments<Down> &rows,
                         const Fragments<Across> &cols, const Step &step, Between between) const
    {
        auto scale = [&](int i, int j, int col, int block) {
            return from_lane_of_row(step.cols[j], col * FINE_BLOCKS + block) * step.rows[i][block];
        };
        tile.template add_finely_scaled<fp8>(rows, cols, lane, scale, between);
        tile.settle();
    }

  private:
    ScaleSource a;
    ScaleSource b;
    int last_k;
    uint32_t lane;
    uint32_t a_offsets[Down];
    uint32_t b_offsets[Across];
};

template <class Input>
struct NoScales {
    struct Fetched {
    };
    struct Step {
    };

    DEVICE NoScales(const Work &, const WavePart &, uint32_t) {}
    DEVICE void fetch(Fetched &, int) const {}
    DEVICE void start() {}
    DEVICE Step combine(const Fetched &, int, int) const { return {}; }

    template <int Down, int Across, class Between>
    static DEVICE void multiply(Accumulators<Down, Across> &tile, const Fragments<Down> &a,
                                const Fragments<Across> &b, Step, Between between)
    {
        tile.template add<Input>(a, b, between);
    }
};

template <class Input, int Down, int Across>
using ScalesOf = Either<
    Input::scaled,
    Either<__is_same(Input, fp8x32), FineScales<Down, Across>, RowScales<Down, CDNA3_FRAGMENT>>,
    NoScales<Input>>;
