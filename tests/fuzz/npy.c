/* Any bytes give a message, or an array that the bytes can hold. */
#include "arrays/npy.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    text bytes = {0}, error = {0};
    text_add_bytes(&bytes, (const char *)data, size);
    npy_array array;
    if (parse_npy(&bytes, &array, &error))
        REQUIRE((size_t)(array.count * array.element_bytes) < size);
    else REQUIRE(error.length);
    free(array.values);
    text_free(&bytes);
    text_free(&error);
    return 0;
}
