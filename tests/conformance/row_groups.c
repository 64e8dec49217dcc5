#include "row_groups.h"

#include "harness.h"
#include "support/random.h"

#include <inttypes.h>
#include <string.h>

typedef struct group_extent {
    int32_t start;
    int32_t count;
} group_extent;

static void draw_packed(group_extent *groups, grouping kind, extents shape, uint64_t *state)
{
    int64_t row = 0;
    for (int64_t place = 0; place < shape.batch; place++) {
        int64_t left = shape.rows - row;
        int64_t groups_left = shape.batch - place;
        int64_t count = groups_left == 1 ? left : draw(state, 1, 1 + (2 * left / groups_left));
        count = place % 4 == 1 && groups_left > 1 ? 0 : clamp(count, 0, left);
        int64_t entry =
            kind == GROUPS_REVERSED || kind == GROUPS_BY_ROW ? shape.batch - 1 - place : place;
        groups[entry] = (group_extent){(int32_t)row, (int32_t)count};
        row = clamp(row + count + (place % 3 == 2 ? draw(state, 1, 5) : 0), 0, shape.rows);
    }
    if (kind == GROUPS_PACKED_WILD) {
        groups[0].start -= 1000;
        groups[0].count += 1000;
        groups[shape.batch - 1].count = INT32_MAX;
    }
}

static group_extent draw_masked(grouping kind, int64_t entry, int32_t rows, uint64_t *state)
{
    const group_extent wild[] = {
        {0, rows + 1000}, {0, -5},         {-3, 5},
        {rows - 1, 300},  {rows + 7, 9},   {INT32_MAX, INT32_MAX},
        {1, INT32_MAX},   {INT32_MIN, -1}, {INT32_MIN, INT32_MAX},
    };
    if (kind == GROUPS_MASKED_WILD) {
        return wild[entry % (int64_t)COUNT_OF(wild)];
    }
    int32_t start = kind == GROUPS_OFFSET ? (int32_t)draw(state, 0, rows / 2) : 0;
    if (kind == GROUPS_EMPTY || entry % 5 == 1) {
        return (group_extent){start, 0};
    }
    int64_t room = rows - start;
    return (group_extent){start, (int32_t)(entry % 5 == 2 ? room : draw(state, 1, room))};
}

static buffer upload_field(const char *name, const group_extent *groups, int64_t count, bool starts)
{
    buffer memory = buffer_create(name, count * (int64_t)sizeof(int32_t), sizeof(int32_t), 0x7F,
                                  (buffer_windows){0});
    for (int64_t entry = 0; entry < count; entry++) {
        int32_t value = starts ? groups[entry].start : groups[entry].count;
        memcpy(memory.expected + (entry * (int64_t)sizeof value), &value, sizeof value);
    }
    buffer_upload(&memory, NULL);
    return memory;
}

static buffer upload_group_of_row(const row_range *active, extents shape)
{
    const int32_t outside[] = {-1, (int32_t)shape.batch, INT32_MIN, INT32_MAX};
    group_extent *rows = case_alloc((size_t)shape.rows, sizeof *rows);
    for (int64_t row = 0; row < shape.rows; row++) {
        rows[row].count = outside[row % (int64_t)COUNT_OF(outside)];
    }
    for (int64_t entry = 0; entry < shape.batch; entry++) {
        for (int64_t row = active[entry].begin; row < active[entry].end; row++) {
            rows[row].count = (int32_t)entry;
        }
    }
    return upload_field("group_rows", rows, shape.rows, false);
}

row_groups row_groups_create(grouping kind, extents shape)
{
    int64_t entries = at_least_one(shape.batch);
    row_groups result = {.active = case_alloc((size_t)entries, sizeof(row_range))};
    group_extent *groups = case_alloc((size_t)entries, sizeof *groups);
    uint64_t state = case_seed();
    if (is_packed(kind)) {
        draw_packed(groups, kind, shape, &state);
    }
    for (int64_t entry = 0; entry < entries; entry++) {
        if (kind == UNGROUPED) {
            groups[entry].count = (int32_t)shape.rows;
        } else if (!is_packed(kind)) {
            groups[entry] = draw_masked(kind, entry, (int32_t)shape.rows, &state);
        }
        int64_t start = groups[entry].start;
        int64_t begin = clamp(start, 0, shape.rows);
        result.active[entry] =
            (row_range){begin, clamp(start + groups[entry].count, begin, shape.rows)};
    }
    if (kind == GROUPS_BY_ROW) {
        result.counts = upload_group_of_row(result.active, shape);
        return result;
    }
    if (kind != UNGROUPED) {
        result.counts = upload_field("group_rows", groups, entries, false);
    }
    if (kind != UNGROUPED && kind != GROUPS_MASKED) {
        result.starts = upload_field("group_starts", groups, entries, true);
    }
    return result;
}

void name_batch(char *name, int64_t batch, grouping kind)
{
    static const char *const kinds[] = {"batch",  "packed",     "reversed", "packedwild", "masked",
                                        "offset", "maskedwild", "empty",    "byrow"};
    if (batch > 0) {
        append(name, NAME_BYTES, "/%s.%" PRId64, kinds[kind], batch);
    }
}
