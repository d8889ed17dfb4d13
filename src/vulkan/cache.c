/* The pipeline cache's file has a hash and then the driver's bytes, because some drivers crash on
 * damaged ones. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/arithmetic.h"
#include "core/os.h"
#include "vulkan/state.h"

enum { LONGEST_PATH = 1024, LARGEST_CACHE = 256 << 20 };

/* Empty if there is to be no file. */
static void cache_path(const sw_vulkan *v, char *path) {
    const char *chosen = getenv("STRIDEWISE_VULKAN_CACHE");
    if (chosen) {
        if (snprintf(path, LONGEST_PATH, "%s", chosen) >= LONGEST_PATH || !strcmp(chosen, "off"))
            *path = 0;
        return;
    }
    char name[sizeof v->gpu.key + sizeof ".cache"];
    snprintf(name, sizeof name, "%s.cache", v->gpu.key);
    sw_cache_path(path, LONGEST_PATH, name);
}

static uint64_t hash_of(const sw_vulkan *v, const unsigned char *data, size_t size) {
    uint64_t hash = sw_hash_number(SW_HASH_START, v->properties.driverVersion);
    for (int i = 0; i < (int)VK_UUID_SIZE; i++)
        hash = sw_hash_number(hash, v->properties.pipelineCacheUUID[i]);
    for (size_t i = 0; i < size; i++) hash = sw_hash_number(hash, data[i]);
    return hash;
}

VkResult sw_open_cache(sw_vulkan *v) {
    char path[LONGEST_PATH];
    cache_path(v, path);
    FILE *file = fopen(path, "rb");
    uint64_t hash;
    const long size = file && !fseek(file, 0, SEEK_END) ? ftell(file) - (long)sizeof hash : 0;
    unsigned char *data = size > 0 && size < LARGEST_CACHE ? malloc((size_t)size) : NULL;
    if (data && !fseek(file, 0, SEEK_SET) && fread(&hash, sizeof hash, 1, file) &&
        fread(data, (size_t)size, 1, file) && hash == hash_of(v, data, (size_t)size))
        v->saved_bytes = (size_t)size;
    if (file) fclose(file);
    const VkPipelineCacheCreateInfo empty = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO},
                                    saved = {empty.sType, NULL, 0, v->saved_bytes, data};
    VkResult result = VK_SUCCESS;
    if (!v->saved_bytes || SW_CREATE(v, PipelineCache, &saved, &v->cache)) {
        v->saved_bytes = 0;
        result = SW_CREATE(v, PipelineCache, &empty, &v->cache);
    }
    free(data);
    return result;
}

void sw_save_cache(sw_vulkan *v) {
    char path[LONGEST_PATH];
    cache_path(v, path);
    v->compiled_at_save = v->compiled;
    size_t size;
    if (!*path || v->vk.GetPipelineCacheData(v->native.device, v->cache, &size, NULL) ||
        size == v->saved_bytes)
        return;
    uint64_t *file = malloc(sizeof *file + size);
    if (file && !v->vk.GetPipelineCacheData(v->native.device, v->cache, &size, file + 1)) {
        *file = hash_of(v, (const unsigned char *)(file + 1), size);
        sw_make_folders(path);
        sw_replace_file(path, file, sizeof *file + size);
        v->saved_bytes = size;
    }
    free(file);
}
