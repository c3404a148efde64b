/* Numbers as a phrase of bounded length: "ranks 1, 4 to 7 and 9". */
#ifndef SD_BASE_NUMBER_LIST_H
#define SD_BASE_NUMBER_LIST_H

#include <stdint.h>

#include "formats/base/text.h"

/* A zeroed one is empty. */
struct sd_number_list {
    int64_t count, unlisted;
    size_t ranges;
    struct sd_text text;
};

/* Adds the numbers from `first` to `last`. Adds nothing if `last` is less than `first`. */
void sd_list_numbers(struct sd_number_list *list, int64_t first, int64_t last);
/* Returns the phrase, after `noun` or its plural, and frees the list's text. */
char *sd_number_list_take(struct sd_number_list *list, const char *noun);

#endif
