#include "formats/model/kernel_name.h"

#include <ctype.h>

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Returns the length of the separator at `at` that ends a namespace, or 0. */
static size_t scope_end(const char *at)
{
    static const char *const ends[] = {"::", "(anonymous namespace)::", "<unnamed>::"};
    for (size_t i = 0; i < SD_COUNT(ends); i++)
        if (sd_starts_with(at, ends[i]))
            return strlen(ends[i]);
    return 0;
}

static struct sd_kernel_name split_qualified(const char *start)
{
    const char *function = start, *end = start;
    for (size_t len; (len = scope_end(end)) || in_word(*end);) {
        end += SD_MAX(len, 1);
        function = len ? end : function;
    }
    return (struct sd_kernel_name){
        {start, (size_t)(function - start)}, {function, (size_t)(end - function)}, end};
}

/* Within parentheses, and between two of them, `<` and `>` are comparisons. */
static const char *past_template_arguments(const char *at)
{
    int angles = 0, parentheses = 0;
    for (bool is_open = true; is_open && *at; is_open = angles > 0, at++) {
        parentheses += (*at == '(') - (*at == ')');
        if (parentheses == 0 && !(angles > 0 && at[-1] == ')' && at[1] && strchr("(=", at[1])))
            angles += (*at == '<') - (*at == '>');
    }
    return at;
}

/* Returns what follows `void` or a type such as `std::enable_if<...>::type`, or else NULL. */
static const char *past_return_type(struct sd_kernel_name type)
{
    const char *at = type.rest;
    if (*at == '<') {
        at = past_template_arguments(at);
        at += sd_starts_with(at, "::type") ? strlen("::type") : 0;
    } else if (!sd_slice_is(type.function, "void") && !sd_slice_is(type.function, "typename")) {
        return NULL;
    }
    return *at == ' ' && (in_word(at[1]) || scope_end(at + 1)) ? at + 1 : NULL;
}

struct sd_kernel_name sd_split_kernel_name(const char *name)
{
    struct sd_kernel_name split = split_qualified(name);
    for (const char *next; (next = past_return_type(split));)
        split = split_qualified(next);
    return split;
}
