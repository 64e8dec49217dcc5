/* Stands in for libFuzzer in ordinary builds: runs a target on every prefix of each seed file. */
#include "fuzz.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    static uint8_t seed[65536];
    require(argc > 1);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (file == NULL) {
            perror(argv[i]);
            return 1;
        }
        size_t size = fread(seed, 1, sizeof seed, file);
        fclose(file);
        for (size_t length = 0; length <= size; length++) {
            LLVMFuzzerTestOneInput(seed, length);
        }
    }
    return 0;
}
