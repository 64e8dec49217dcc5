#include "formats/model.h"
#include "formats/safetensors.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

static void check_tensor(const safetensors *file, const tensor *entry, const uint8_t *data,
                         size_t size)
{
    mapping mapped;
    require(entry->offset <= size && entry->bytes <= size - entry->offset);
    require(find_tensor(file, entry->name) == entry);
    require(map_tensor(file, entry, &mapped) == DONE);
    require(entry->bytes == 0 || memcmp(mapped.data, data + entry->offset, entry->bytes) == 0);
    unmap_tensor(&mapped);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *path = input_as_file(data, size);
    safetensors file;
    if (safetensors_open(&file, path) == DONE) {
        for (size_t i = 0; i < file.count; i++) {
            check_tensor(&file, &file.tensors[i], data, size);
        }
        list_tensors(&file, "weight");
        shape_list list = {.items = NULL};
        model_request request = {path, 2, {1}, 1, false, 0, GEMMRT_F8_E4M3FN};
        model_format found;
        outcome result = add_model_shapes(&list, &request, &found);
        require((result == DONE) == (list.count > 0));
        free(list.items);
    }
    safetensors_close(&file);
    return 0;
}
