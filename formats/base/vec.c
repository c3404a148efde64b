#include "formats/base/vec.h"

void *sd_vec_grown(void *items, size_t *cap, size_t wanted, size_t size)
{
    size_t roomier = *cap + *cap / 2 + 4;
    *cap = SD_MAX(wanted, roomier);
    return sd_resize(items, *cap, size);
}

void *sd_copy_items(const void *items, size_t count, size_t size)
{
    return count ? memcpy(sd_resize(NULL, count, size), items, count * size) : NULL;
}

void sd_sort_items(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *))
{
    const char *item = items;
    for (size_t i = 1; i < count; i++, item += size) {
        if (compare(item, item + size) > 0) {
            qsort(items, count, size, compare);
            return;
        }
    }
}

static int natural_order(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

void sd_strings_sort(sd_strings *strings)
{
    sd_sort(strings, natural_order);
}

void sd_strings_free(sd_strings *strings)
{
    SD_EACH (string, strings)
        free(*string);
    sd_vec_free(strings);
}
