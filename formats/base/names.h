/*
 * Numbers distinct byte strings 0, 1, 2... in order of first sight. With an array beside it,
 * this is also the project's hash map: a key may be a number or a struct without padding.
 */
#ifndef SD_BASE_NAMES_H
#define SD_BASE_NAMES_H

#include <stdint.h>

#include "formats/base/text.h"
#include "formats/base/vec.h"

#define SD_NO_NAME UINT32_MAX

struct sd_name_entry {
    size_t offset;
    uint32_t len;
    uint32_t hash;
};

/* A zeroed one is empty. */
struct sd_names {
    struct sd_text bytes;
    SD_VEC(struct sd_name_entry) entries;
    uint32_t *slots; /* entry number plus one, or 0 */
    size_t slot_count;
};

uint32_t sd_names_add(struct sd_names *names, const void *key, size_t len);
/* Returns the key's number, or SD_NO_NAME if it was never added. */
uint32_t sd_names_find(const struct sd_names *names, const void *key, size_t len);
/* Adds all of `others`, and returns a new array that maps their numbers to those in `names`. */
uint32_t *sd_names_merge(struct sd_names *names, const struct sd_names *others);
void sd_names_free(struct sd_names *names);

static inline uint32_t sd_intern(struct sd_names *names, const char *name)
{
    return sd_names_add(names, name, strlen(name));
}

static inline size_t sd_names_count(const struct sd_names *names)
{
    return names->entries.len;
}

/* Returns the key, NUL-terminated. The pointer is valid until the next addition. */
static inline const char *sd_name(const struct sd_names *names, uint32_t number)
{
    return names->bytes.at + names->entries.at[number].offset;
}

#endif
