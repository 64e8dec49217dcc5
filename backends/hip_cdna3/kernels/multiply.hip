// One K step of a wave's tile on the matrix cores.
//
// B's rows are the MFMA's first operand and A's its second, so a lane's results lie in one row of D
// and take one scale. Every kernel feeds k to the same MFMA slots, which is why all that leave K
// whole give the same bits.
#pragma once

#include "formats.hip"

// A K step of `Count` fragments of 16 rows. Lane l holds row l % 16 of each, and of that row the
// chunks l / 16 and l / 16 + 4.
template <int Count>
struct Fragments {
    Chunk chunks[2 * Count];

    static DEVICE uint32_t row(uint32_t lane, int index)
    {
        return index / 2 * CDNA3_FRAGMENT + lane % CDNA3_FRAGMENT;
    }

    static DEVICE uint32_t chunk(uint32_t lane, int index)
    {
        return index % 2 * 4 + lane / CDNA3_FRAGMENT;
    }

    DEVICE Word64 operand(int fragment, int slot) const
    {
        Chunk pair = chunks[2 * fragment + slot / 2];
        return slot % 2 ? pair.hi : pair.lo;
    }
};

constexpr int MFMAS_PER_STEP = 4;
constexpr int FINE_BLOCKS = CDNA3_STEP_BYTES / CDNA3_FINE_K;

// Lane l of sums[i][j] holds row 16 i + l % 16, at the four columns from 16 j + 4 (l / 16).
template <int Down, int Across>
struct Accumulators {
    static constexpr int count = Down * Across;
    Float4 sums[Down][Across] = {};

    // Without this, newer compilers put off a step's scaling until the next step needs the sums.
    DEVICE void settle()
    {
#pragma unroll
        for (int t = 0; t < count; t++) {
            asm volatile("" : "+v"(sums[t / Across][t % Across]));
        }
    }

    // Adds a * b. between(t) is called before fragment t, to spread memory instructions out.
    template <class Input, class Between>
    DEVICE void add(const Fragments<Down> &a, const Fragments<Across> &b, Between between)
    {
#pragma unroll
        for (int t = 0; t < count; t++) {
            between(t);
            Float4 &sum = sums[t / Across][t % Across];
#pragma unroll
            for (int slot = 0; slot < MFMAS_PER_STEP; slot++) {
                sum = Input::mfma(b.operand(t % Across, slot), a.operand(t / Across, slot), sum);
            }
            keep_order();
        }
    }

    // Adds scale(i, j, column) * a * b. Each FMA runs in the shadow of an MFMA, two fragments
    // behind it, by when its input needs no wait states. The fragments are taken in bands of `Band`
    // rows, down each column of a band.
    template <class Input, int Band = 1, class Scale, class Between>
    DEVICE void add_scaled(const Fragments<Down> &a, const Fragments<Across> &b, Scale scale,
                           Between between)
    {
        constexpr int lag = 2;
        auto row = [](int t) { return t / (Band * Across) * Band + t % Band; };
        auto col = [](int t) { return t / Band % Across; };
        Float4 partial[count] = {};
#pragma unroll
        for (int t = 0; t < count + lag; t++) {
            if (t < count) {
                between(t);
            }
#pragma unroll
            for (int slot = 0; slot < MFMAS_PER_STEP; slot++) {
                if (t < count) {
                    partial[t] =
                        Input::mfma(b.operand(col(t), slot), a.operand(row(t), slot), partial[t]);
                }
                if (t >= lag) {
                    int i = row(t - lag);
                    int j = col(t - lag);
                    sums[i][j][slot] =
                        __builtin_fmaf(partial[t - lag][slot], scale(i, j, slot), sums[i][j][slot]);
                }
                keep_order();
            }
        }
    }

    // The same with scale(i, j, column, block) for each block of 32 k. An MFMA spans two blocks, so
    // it runs once for each, with zeros for the other's part of A.
    template <class Input, class Scale, class Between>
    DEVICE void add_finely_scaled(const Fragments<Down> &a, const Fragments<Across> &b,
                                  uint32_t lane, Scale scale, Between between)
    {
        constexpr int lag = 2;
        Float4 partial[FINE_BLOCKS * count] = {};
        Chunk masked[Down];
#pragma unroll
        for (int t = 0; t < FINE_BLOCKS * count + lag; t++) {
            if (t < FINE_BLOCKS * count && t % FINE_BLOCKS == 0) {
                between(t / FINE_BLOCKS);
            }
            int block = t / count;
            if (block < FINE_BLOCKS && t % count < Down) {
                masked[t % Down] =
                    int(lane / 32) == block % 2 ? a.chunks[2 * (t % Down) + block / 2] : 0;
            }
#pragma unroll
            for (int half = 0; half < 2; half++) {
                if (block < FINE_BLOCKS) {
                    Word64 own = half ? masked[t % Down].hi : masked[t % Down].lo;
                    partial[t] = Input::mfma(b.operand(t / Down % Across, block / 2 * 2 + half),
                                             own, partial[t]);
                }
#pragma unroll
                for (int col = 2 * half; col < 2 * half + 2 && t >= lag; col++) {
                    int i = (t - lag) % Down;
                    int j = (t - lag) / Down % Across;
                    sums[i][j][col] =
                        __builtin_fmaf(partial[t - lag][col], scale(i, j, col, (t - lag) / count),
                                       sums[i][j][col]);
                }
                keep_order();
            }
        }
    }
};

// Rows of f32 sums in the LDS, swizzled so that writing a fragment has no bank conflicts.
template <int Cols>
struct SumRows {
    static constexpr int row_bytes = Cols * 4;
    static constexpr int runs_per_row = Cols / CDNA3_RUN;
    char *lds;

    static DEVICE uint32_t offset(uint32_t row, uint32_t quad)
    {
        return row * row_bytes + 16 * (quad ^ row % min(Cols / 4, 8));
    }

    DEVICE Float4 &at(uint32_t row, uint32_t quad) const
    {
        return lds_at<Float4>(lds, offset(row, quad));
    }

    DEVICE void write(uint32_t first_row, uint32_t lane,
                      const Float4 (&sums)[Cols / CDNA3_FRAGMENT]) const
    {
#pragma unroll
        for (int j = 0; j < Cols / CDNA3_FRAGMENT; j++) {
            at(first_row + lane % CDNA3_FRAGMENT, 4 * j + lane / CDNA3_FRAGMENT) = sums[j];
        }
    }

    DEVICE Run read(uint32_t row, uint32_t run) const
    {
        Run sums;
        sums.lo = at(row, 2 * run);
        sums.hi = at(row, 2 * run + 1);
        return sums;
    }
};
