#include "formats/base/names.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static inline uint32_t hash_of(const void *key, size_t len)
{
    return (uint32_t)XXH3_64bits(key, len);
}

/* Returns the slot that holds the key, or the empty one where it belongs. */
static uint32_t *slot_of(const struct sd_names *names, const void *key, size_t len, uint32_t hash)
{
    for (size_t i = hash;; i++) {
        uint32_t *slot = &names->slots[i & (names->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct sd_name_entry *entry = &names->entries.at[*slot - 1];
        if (entry->hash == hash && entry->len == len &&
            (len == 0 || memcmp(names->bytes.at + entry->offset, key, len) == 0))
            return slot;
    }
}

static void double_slots(struct sd_names *names)
{
    free(names->slots);
    names->slot_count = names->slot_count ? names->slot_count * 2 : 16;
    names->slots = sd_alloc(names->slot_count, sizeof *names->slots);
    for (uint32_t number = 0; number < names->entries.len; number++) {
        size_t i = names->entries.at[number].hash;
        while (names->slots[i & (names->slot_count - 1)])
            i++;
        names->slots[i & (names->slot_count - 1)] = number + 1;
    }
}

uint32_t sd_names_add(struct sd_names *names, const void *key, size_t len)
{
    if (names->entries.len * 2 >= names->slot_count)
        double_slots(names);
    uint32_t hash = hash_of(key, len);
    uint32_t *slot = slot_of(names, key, len, hash);
    if (*slot == 0) {
        sd_push(&names->entries, (struct sd_name_entry){names->bytes.len, (uint32_t)len, hash});
        sd_text_add(&names->bytes, key, len);
        sd_text_add(&names->bytes, "", 1);
        *slot = (uint32_t)names->entries.len;
    }
    return *slot - 1;
}

uint32_t sd_names_find(const struct sd_names *names, const void *key, size_t len)
{
    return names->slots ? *slot_of(names, key, len, hash_of(key, len)) - 1 : SD_NO_NAME;
}

uint32_t *sd_names_merge(struct sd_names *names, const struct sd_names *others)
{
    uint32_t *numbers = sd_alloc(sd_names_count(others), sizeof *numbers);
    for (uint32_t i = 0; i < sd_names_count(others); i++)
        numbers[i] = sd_intern(names, sd_name(others, i));
    return numbers;
}

void sd_names_free(struct sd_names *names)
{
    free(names->bytes.at);
    free(names->slots);
    sd_vec_free(&names->entries);
    *names = (struct sd_names){0};
}
