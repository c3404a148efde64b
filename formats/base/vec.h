/* Growable arrays. A zeroed one is empty. The macros may evaluate `vec` more than once. */
#ifndef SD_BASE_VEC_H
#define SD_BASE_VEC_H

#include <stdlib.h>
#include <string.h>

#include "formats/base/alloc.h"

#define SD_VEC(type)                                                                               \
    struct {                                                                                       \
        type *at;                                                                                  \
        size_t len, cap;                                                                           \
    }

__attribute__((returns_nonnull)) void *sd_vec_grown(void *items, size_t *cap, size_t wanted,
                                                    size_t size);

/* Makes room for `count` items in all. */
#define sd_reserve(vec, count)                                                                     \
    ((size_t)(count) > (vec)->cap || !(vec)->at                                                    \
         ? (void)((vec)->at = sd_vec_grown((vec)->at, &(vec)->cap, (count), sizeof *(vec)->at))    \
         : (void)0)

/* Appends a value, which must not read or change the vector's length. */
#define sd_push(vec, ...)                                                                          \
    (sd_reserve(vec, (vec)->len + 1), (void)((vec)->at[(vec)->len++] = (__VA_ARGS__)))

/* Appends a zeroed item and yields its address, good until the vector next grows. */
#define sd_append(vec)                                                                             \
    (sd_reserve(vec, (vec)->len + 1),                                                              \
     (__typeof__((vec)->at))memset(&(vec)->at[(vec)->len++], 0, sizeof *(vec)->at))

#define sd_last(vec) (&(vec)->at[(vec)->len - 1])

/* Removes the first `count` items. */
#define sd_drop_first(vec, count)                                                                  \
    ((count) ? (void)memmove((vec)->at, (vec)->at + (count),                                       \
                             ((vec)->len -= (count)) * sizeof *(vec)->at)                          \
             : (void)0)

/* Like qsort, but quick for items that are in order already, as events mostly are. */
void sd_sort_items(void *items, size_t count, size_t size,
                   int (*compare)(const void *, const void *));

#define sd_sort(vec, compare) sd_sort_items((vec)->at, (vec)->len, sizeof *(vec)->at, compare)

/* Counts, by binary search, the leading items that meet a condition. No later item may meet it. */
#define SD_COUNT_WHILE(item, vec, condition)                                                       \
    __extension__({                                                                                \
        size_t low_ = 0, high_ = (vec)->len;                                                       \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            __typeof__((vec)->at + 0) item = &(vec)->at[middle_];                                  \
            if (condition)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

void *sd_copy_items(const void *items, size_t count, size_t size);

/* Gives a vector that was copied by assignment an array of its own. */
#define sd_vec_unshare(vec)                                                                        \
    ((vec)->at = sd_copy_items((vec)->at, (vec)->len, sizeof *(vec)->at),                          \
     (void)((vec)->cap = (vec)->len))

/* Frees the array, but nothing that its items own, and leaves the vector empty. */
#define sd_vec_free(vec) (free((vec)->at), (vec)->at = NULL, (void)((vec)->len = (vec)->cap = 0))

/* Runs a statement with `item` pointing at each item in turn. */
#define SD_EACH(item, vec)                                                                         \
    for (__typeof__((vec)->at + 0) item = (vec)->at; (item) && (item) < (vec)->at + (vec)->len;    \
         (item)++)

/* Strings that the list owns. */
typedef SD_VEC(char *) sd_strings;

/* Sorts in natural order: rank2 before rank10. */
void sd_strings_sort(sd_strings *strings);
void sd_strings_free(sd_strings *strings);

#endif
