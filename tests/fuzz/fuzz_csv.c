#include "formats/shapes.h"
#include "fuzz.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    shape_list list = {.items = NULL};
    if (add_csv_file(&list, input_as_file(data, size), false) == DONE) {
        require(list.count > 0);
        for (const shape *row = list.items; row < list.items + list.count; row++) {
            require(min(row->m, min(row->n, row->k)) >= 1);
            require(max(row->m, max(row->n, row->k)) <= MAX_EXTENT);
        }
    }
    free(list.items);
    return 0;
}
