#include "base/string_map.h"

#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

static map_entry *find_slot(const string_map *map, const char *key) {
    for (uint64_t i = hash_string(key);; i++) {
        map_entry *slot = &map->slots[i & (uint64_t)(map->capacity - 1)];
        if (!slot->key || !strcmp(slot->key, key)) return slot;
    }
}

int64_t *map_value(string_map *map, const char *key) {
    if (2 * map->count >= map->capacity) {
        string_map old = *map;
        map->capacity = larger(2 * old.capacity, 16);
        map->slots = allocate(map->capacity, sizeof *map->slots);
        for (int64_t i = 0; i < old.capacity; i++)
            if (old.slots[i].key) *find_slot(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    map_entry *slot = find_slot(map, key);
    if (!slot->key) {
        slot->key = copy_string(key);
        map->count++;
    }
    return &slot->value;
}

int64_t map_get(const string_map *map, const char *key) {
    return map->count ? find_slot(map, key)->value : 0;
}

void map_free(string_map *map) {
    for (int64_t i = 0; i < map->capacity; i++) free(map->slots[i].key);
    free(map->slots);
    *map = (string_map){0};
}
