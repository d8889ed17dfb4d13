/* A hash table from strings to numbers. Zeroed, it is empty. */
#ifndef VERIFY_BASE_STRING_MAP_H
#define VERIFY_BASE_STRING_MAP_H

#include <stdint.h>

typedef struct {
    char *key;
    int64_t value;
} map_entry;

typedef struct {
    map_entry *slots;
    int64_t count, capacity;
} string_map;

/* The key's value, added as 0 if need be. The pointer lasts until the next call. */
int64_t *map_value(string_map *map, const char *key);
int64_t map_get(const string_map *map, const char *key); /* 0 if absent */
void map_free(string_map *map);

#endif
