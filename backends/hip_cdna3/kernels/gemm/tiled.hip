// Middle and large tiles: both operands go from memory to registers to the LDS.
//
// A K step has a reading phase, in which a wave takes all its fragments from the LDS, and a
// multiplying phase, in which it also refills the LDS and asks for a later step. A barrier ends
// each.
//
// Eight waves work as two teams, one phase apart, so that on each SIMD one wave multiplies while
// the other reads. Each team has its own half of B's tile. They share A's, which therefore has two
// buffers and is refilled while reading. With four waves, other workgroups fill the gaps.
#pragma once

#include "catalog.h"
#include "copiers.hip"
#include "epilogue.hip"
#include "scales.hip"

constexpr int TEAM_WAVES = 4;
constexpr int TEAM_THREADS = TEAM_WAVES * CDNA3_WAVE;

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth,
          template <int, int> class CopierOfB>
class TiledKernel
{
    static constexpr int teams = Waves / TEAM_WAVES;
    static constexpr int team_cols = TileN / teams;
    static constexpr int wave_rows = TileM / CDNA3_WAVE_ROWS;
    static constexpr int wave_cols = TileN / (Waves / CDNA3_WAVE_ROWS);
    static constexpr int down = wave_rows / CDNA3_FRAGMENT;
    static constexpr int across = wave_cols / CDNA3_FRAGMENT;
    static constexpr int a_bytes = TileM * CDNA3_STEP_BYTES;
    static constexpr int b_bytes = team_cols * CDNA3_STEP_BYTES;

    using CopyA = RowCopier<TileM, Waves * CDNA3_WAVE>;
    using CopyB = CopierOfB<team_cols, TEAM_THREADS>;
    using Scales = ScalesOf<Input, down, across>;

    // The operands of the step after the one that the scales belong to.
    struct Stage {
        typename Scales::Fetched scales;
        Chunk a[CopyA::loads];
        Chunk b[CopyB::loads];
    };

  public:
    static constexpr int lds_bytes = teams * (a_bytes + b_bytes);
    static_assert(Waves * WAVE_SCRATCH_BYTES<across> <= lds_bytes);

    static DEVICE void run(char *lds, const Work &work)
    {
        const cdna3_operands operands = load_operands();
        TiledKernel kernel(operands, lds, work);
        const Epilogue epilogue = kernel.fill_pipeline(operands, work);
        const auto places = epilogue.template places<across>();
        kernel.fall_behind(1);
        for_each_step<Depth>(kernel.k_range.begin, kernel.k_range.end, CDNA3_STEP_BYTES,
                             [&](int stage, int k) { kernel.step(stage, k); });
        kernel.fall_behind(0);
        epilogue.store_tile(kernel.tile, lds, places);
    }

  private:
    Thread thread;
    uint32_t team;
    uint32_t team_col; // in D
    uint32_t wave_row; // in the tile
    uint32_t wave_col; // in the team's part of the tile
    KRange k_range;
    char *a_lds;
    char *b_lds;
    uint32_t a_buffer = 0; // the offset of the one being read
    CopyA copy_a;
    CopyB copy_b;
    Stage first;
    Scales scales;
    Stage stages[Depth];
    Accumulators<down, across> tile;

    DEVICE TiledKernel(const cdna3_operands &operands, char *lds, const Work &work)
        : team(teams > 1 ? thread.wave / TEAM_WAVES : 0),
          team_col(work.tile_col * TileN + team * team_cols),
          wave_row(thread.wave % CDNA3_WAVE_ROWS * wave_rows),
          wave_col(thread.wave % TEAM_WAVES / CDNA3_WAVE_ROWS * wave_cols),
          k_range(k_range_of<Input>(operands, work)), a_lds(lds),
          b_lds(lds + teams * a_bytes + team * b_bytes),
          copy_a(operands.a, work.batch, work.first_row, work.rows, k_range, thread.index),
          copy_b(operands.b, work.batch, team_col, operands.n - min(team_col, operands.n), k_range,
                 thread.index % TEAM_THREADS),
          first(fetch_first()),
          scales(work, {wave_row, team_col + wave_col, operands.n, k_range, CDNA3_STEP_BYTES},
                 thread.lane)
    {
    }

    DEVICE Stage fetch_first() const
    {
        Stage stage;
        copy_a.fetcher.fetch_all(stage.a, k_range.begin);
        copy_b.fetcher.fetch_all(stage.b, k_range.begin);
        return stage;
    }

    // Loads retire in order, so they are issued here in the order of the main loop. Otherwise the
    // compiler would have to make the loop's waits stricter.
    DEVICE Epilogue fill_pipeline(const cdna3_operands &operands, const Work &work)
    {
#pragma unroll
        for (int i = 0; i < Depth; i++) {
            int k = k_range.begin + i * CDNA3_STEP_BYTES;
            keep_order();
            scales.fetch(stages[i].scales, k);
            keep_order();
            copy_a.fetcher.fetch_all(stages[i].a, k + CDNA3_STEP_BYTES);
            copy_b.fetcher.fetch_all(stages[i].b, k + CDNA3_STEP_BYTES);
        }
        keep_order();
        const Epilogue epilogue(operands, work, wave_row, team_col + wave_col);
        scales.start();
        write_all(copy_a, first.a, a_lds);
        write_all(copy_b, first.b, b_lds);
        sync_workgroup();
        return epilogue;
    }

    // One team waits out a phase: the second at the start, and the first at the end.
    DEVICE void fall_behind(uint32_t waiting_team) const
    {
        if (teams > 1 && team == waiting_team) {
            sync_workgroup();
        }
    }

    template <class Copier>
    static DEVICE void refill(const Copier &copier, int part, Chunk (&staged)[Copier::loads],
                              char *lds, int k)
    {
        copier.write(part, staged, lds);
        keep_order();
        copier.refetch(part, staged, k + (Depth + 1) * CDNA3_STEP_BYTES);
        keep_order();
    }

    DEVICE void step(int index, int k)
    {
        Stage &stage = stages[index];
        Fragments<down> a;
        Fragments<across> b;
        CopyA::read(a, a_lds + a_buffer, wave_row, thread.lane);
        CopyB::read(b, b_lds, wave_col, thread.lane);
        keep_order();
        const auto combined = scales.combine(stage.scales, index, k);
        keep_order();
        scales.fetch(stage.scales, k + Depth * CDNA3_STEP_BYTES);
        keep_order();
        if constexpr (teams > 1) {
            a_buffer ^= a_bytes;
#pragma unroll
            for (int part = 0; part < CopyA::parts; part++) {
                refill(copy_a, part, stage.a, a_lds + a_buffer, k);
            }
        }
        sync_workgroup();
        keep_order();

        constexpr int a_parts = teams > 1 ? 0 : CopyA::parts;
        constexpr int parts = a_parts + CopyB::parts;
        __builtin_amdgcn_s_setprio(1);
        scales.multiply(tile, a, b, combined, [&](int fragment) {
#pragma unroll
            for (int part = 0; part < parts; part++) {
                if (fragment != (2 * part + 1) * tile.count / (2 * parts)) {
                    continue;
                }
                if (part < a_parts) {
                    refill(copy_a, part, stage.a, a_lds, k);
                } else {
                    refill(copy_b, part - a_parts, stage.b, b_lds, k);
                }
            }
        });
        __builtin_amdgcn_s_setprio(0);
        sync_workgroup();
        keep_order();
    }
};

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
using tiled = TiledKernel<Input, Epilogue, TileM, TileN, Waves, Depth, RowCopier>;

template <class Input, class Epilogue, int TileM, int TileN, int Waves, int Depth>
using tiled_kn = TiledKernel<Input, Epilogue, TileM, TileN, Waves, Depth, ColumnCopier>;
