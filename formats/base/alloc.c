#include "formats/base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void sd_out_of_memory(void)
{
    fputs("stepdiff: out of memory\n", stderr);
    _exit(2);
}

static void *checked(void *memory)
{
    if (!memory)
        sd_out_of_memory();
    return memory;
}

void *sd_alloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *sd_resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *sd_strdup(const char *text)
{
    return text ? checked(strdup(text)) : NULL;
}
