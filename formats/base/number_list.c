#include "formats/base/number_list.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_RANGES = 16
};

void sd_list_numbers(struct sd_number_list *list, int64_t first, int64_t last)
{
    if (last < first)
        return;
    list->count += last - first + 1;
    if (++list->ranges > MOST_RANGES) {
        list->unlisted += last - first + 1;
        return;
    }
    sd_text_printf(&list->text, "%s%" PRId64, list->ranges > 1 ? ", " : "", first);
    if (last > first)
        sd_text_printf(&list->text, "%s%" PRId64, last > first + 1 ? " to " : ", ", last);
}

char *sd_number_list_take(struct sd_number_list *list, const char *noun)
{
    if (list->unlisted)
        sd_text_printf(&list->text, ", %" PRId64 " more", list->unlisted);
    char *numbers = sd_text_take(&list->text), *last = strrchr(numbers, ',');
    int before = (int)(last ? last - numbers : (ptrdiff_t)strlen(numbers));
    char *phrase = sd_format("%s%s %.*s%s%s", noun, sd_plural(list->count), before, numbers,
                             last ? " and" : "", last ? last + 1 : "");
    free(numbers);
    return phrase;
}
