#include "sampling.h"

enum { SAMPLES = 5, XCDS = 8, BAND_ROWS = 1024 };

typedef struct tile {
    span rows;
    span cols;
} tile;

typedef struct sample {
    const cdna3_kernel *kernel;
    int64_t m;
    int64_t n;
    int count;
    tile tiles[SAMPLES];
} sample;

static bool overlap(span a, span b)
{
    return a.begin < b.end && b.begin < a.end;
}

static bool touches_sample(const sample *self, tile other)
{
    for (int i = 0; i < self->count; i++) {
        if (overlap(self->tiles[i].rows, other.rows) && overlap(self->tiles[i].cols, other.cols)) {
            return true;
        }
    }
    return false;
}

static tile tile_at(const sample *self, int64_t down, int64_t across, int64_t height, int64_t width)
{
    return (tile){{down * height, min((down + 1) * height, self->m)},
                  {across * width, min((across + 1) * width, self->n)}};
}

/* The tile order as docs/cdna3.md describes it. */
static tile tile_of_workgroup(const sample *self, int64_t workgroup, int64_t grid)
{
    int64_t down = ceil_div(self->m, self->kernel->tile_m);
    int64_t across = ceil_div(self->n, self->kernel->tile_n);
    int64_t index = workgroup / XCDS;
    for (int64_t xcd = 0; xcd < workgroup % XCDS; xcd++) {
        index += ceil_div(grid - xcd, XCDS);
    }
    index %= down * across;
    int64_t band_height = BAND_ROWS / self->kernel->tile_m;
    int64_t rows_above = index / (band_height * across) * band_height;
    int64_t height = min(band_height, down - rows_above);
    index -= rows_above * across;
    return tile_at(self, rows_above + index % height, index / height, self->kernel->tile_m,
                   self->kernel->tile_n);
}

static bool is_sampled(const sim_launch *launch, uint64_t workgroup, void *user)
{
    const sample *self = user;
    int64_t index = (int64_t)workgroup;
    if (strcmp(launch->kernel, gemm_kernels[KERNEL_REDUCE].name) != 0) {
        return touches_sample(self, tile_of_workgroup(self, index, launch->grid[0]));
    }
    int64_t across = ceil_div(self->n, CDNA3_WAVE_COLS);
    return touches_sample(self, tile_at(self, index / across, index % across, 1, CDNA3_WAVE_COLS));
}

static sample choose_tiles(const product *self)
{
    sample chosen = {.kernel = kernel_named(self->kernel), .m = self->desc.m, .n = self->desc.n};
    int64_t down = ceil_div(chosen.m, chosen.kernel->tile_m);
    int64_t across = ceil_div(chosen.n, chosen.kernel->tile_n);
    int64_t random[4];
    for (int i = 0; i < 4; i++) {
        random[i] = (int64_t)(random_at(~self->a.seed, i) >> 1);
    }
    int64_t places[SAMPLES][2] = {{0, 0},
                                  {down - 1, across - 1},
                                  {random[0] % down, across - 1},
                                  {down - 1, random[1] % across},
                                  {random[2] % down, random[3] % across}};
    for (int i = 0; i < SAMPLES; i++) {
        tile next = tile_at(&chosen, places[i][0], places[i][1], chosen.kernel->tile_m,
                            chosen.kernel->tile_n);
        if (!touches_sample(&chosen, next)) {
            chosen.tiles[chosen.count++] = next;
        }
    }
    return chosen;
}

void check_sampled_tiles(product *self, const char *kernel)
{
    gemmrt_plan_destroy(product_plan(self, kernel));
    sample chosen = choose_tiles(self);
    for (int i = 0; i < chosen.count; i++) {
        operand_upload(&self->a, chosen.tiles[i].rows);
        operand_upload(&self->b, chosen.tiles[i].cols);
    }
    sim_settings settings = sim_get_settings();
    settings.filter = is_sampled;
    settings.filter_user = &chosen;
    settings.drop_undefined_stores = splits_named(self->kernel) > 1;
    sim_set_settings(&settings);
    product_run(self, kernel);
    sim_reset();

    int64_t elements = 0;
    for (const tile *next = chosen.tiles; next < chosen.tiles + chosen.count; next++) {
        product_check_tile(self, 0, next->rows, next->cols);
        elements += (next->rows.end - next->rows.begin) * (next->cols.end - next->cols.begin);
    }
    assert_int_equal(product_bytes_written(self), elements * dtype_bytes(self->desc.d.dtype));
}
