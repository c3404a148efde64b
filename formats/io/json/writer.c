#include "formats/io/json/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void *allocate(size_t size)
{
    return sd_alloc(size, 1);
}

/* When memory runs out, cJSON's own allocator would make it leave out fields silently. */
__attribute__((constructor)) static void use_our_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){allocate, free});
}

static cJSON *add(cJSON *parent, const char *key, cJSON *item)
{
    if (key)
        cJSON_AddItemToObject(parent, key, item);
    else
        cJSON_AddItemToArray(parent, item);
    return item;
}

cJSON *sd_json_add_object(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateObject());
}

cJSON *sd_json_add_list(cJSON *parent, const char *key)
{
    return add(parent, key, cJSON_CreateArray());
}

void sd_json_add_null(cJSON *parent, const char *key)
{
    add(parent, key, cJSON_CreateNull());
}

void sd_json_add_bool(cJSON *parent, const char *key, bool value)
{
    add(parent, key, cJSON_CreateBool(value));
}

void sd_json_add_integer(cJSON *parent, const char *key, int64_t value)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, value);
    add(parent, key, value == INT64_MIN ? cJSON_CreateNull() : cJSON_CreateRaw(digits));
}

void sd_json_add_real(cJSON *parent, const char *key, double value)
{
    /* Adding zero turns -0 into 0. */
    add(parent, key, isfinite(value) ? cJSON_CreateNumber(value + 0.0) : cJSON_CreateNull());
}

void sd_json_add_rounded(cJSON *parent, const char *key, double value)
{
    sd_json_add_integer(parent, key, fabs(value) < 0x1p63 ? llround(value) : INT64_MIN);
}

static cJSON *string_of(const char *text)
{
    struct sd_text valid = {0};
    while (*text) {
        size_t len = sd_utf8_length(text);
        if (len)
            sd_text_add(&valid, text, len);
        else
            sd_text_printf(&valid, "\\x%02x", (unsigned char)*text);
        text += SD_MAX(len, 1);
    }
    cJSON *string = cJSON_CreateString(valid.at ? valid.at : "");
    free(valid.at);
    return string;
}

void sd_json_add_text(cJSON *parent, const char *key, const char *text)
{
    add(parent, key, text ? string_of(text) : cJSON_CreateNull());
}

char *sd_json_quote(const char *text)
{
    cJSON *string = string_of(text);
    char *quoted = cJSON_PrintUnformatted(string);
    cJSON_Delete(string);
    return quoted;
}

void sd_json_add_texts(cJSON *parent, const char *key, const sd_strings *texts)
{
    cJSON *list = sd_json_add_list(parent, key);
    SD_EACH (text, texts)
        sd_json_add_text(list, NULL, *text);
}

/* cJSON escapes every tab within a string, so the tabs that it prints are all layout. */
void sd_render_json(const cJSON *json, struct sd_text *out)
{
    char *printed = cJSON_Print(json);
    for (const char *at = printed; at && *at;) {
        size_t len = strcspn(at, "\t");
        sd_text_add(out, at, len);
        at += len;
        if (*at) {
            sd_text_puts(out, at[-1] == ':' ? " " : "  ");
            at++;
        }
    }
    sd_text_puts(out, "\n");
    cJSON_free(printed);
}
