#include "formats/store/stored.h"

#include <math.h>

#include "formats/base/files.h"

enum {
    VERSION = 1,
    /* Linux gives a command and its environment 6 MiB at most, and escapes lengthen them. */
    LARGEST_DOCUMENT = 32 << 20,
};

cJSON *sd_stored_new(const char *format)
{
    cJSON *document = cJSON_CreateObject();
    cJSON_AddStringToObject(document, "format", format);
    cJSON_AddNumberToObject(document, "version", VERSION);
    return document;
}

char *sd_stored_print(cJSON *document)
{
    char *printed = cJSON_Print(document);
    char *text = sd_format("%s\n", printed ? printed : "");
    cJSON_free(printed);
    cJSON_Delete(document);
    return text;
}

int sd_stored_write(cJSON *document, const char *path, struct sd_error *err)
{
    char *text = sd_stored_print(document);
    struct sd_output output;
    int rc = sd_output_open(&output, path, err);
    if (rc == 0) {
        fputs(text, output.stream);
        output.is_durable = true;
        rc = sd_output_commit(&output, err);
    }
    free(text);
    return rc;
}

cJSON *sd_stored_parse(struct sd_input *input, const char *what, struct sd_error *err)
{
    struct sd_text text = {0};
    char block[16384];
    ssize_t got;
    sd_text_puts(&text, "");
    while ((got = sd_input_read(input, block, sizeof block, err)) > 0 &&
           text.len < LARGEST_DOCUMENT)
        sd_text_add(&text, block, (size_t)got);
    const char *stop = text.at;
    cJSON *document = got == 0 ? cJSON_ParseWithOpts(text.at, &stop, true) : NULL;
    if (got > 0)
        sd_error_set(err, "the %s is larger than %d MiB", what, LARGEST_DOCUMENT >> 20);
    else if (got == 0 && !document)
        (void)sd_fail_as(err, SD_ERROR_DAMAGED, "byte %td: the %s is cut or damaged",
                         stop - text.at, what);
    free(text.at);
    return document;
}

static int check_format(const cJSON *document, const char *format, struct sd_error *err)
{
    int64_t version = sd_get_count(document, "version");
    if (!sd_same(sd_get_string(document, "format"), format) || version < 1)
        return sd_fail_as(err, SD_ERROR_DAMAGED, "damaged, or not a %s file", format);
    if (version > VERSION)
        return sd_fail(err, "version %lld needs a newer stepdiff; this one reads up to version %d",
                       (long long)version, VERSION);
    return 0;
}

cJSON *sd_stored_read(const char *path, const char *format, struct sd_error *err)
{
    struct sd_input *input = sd_input_open(path, err);
    cJSON *document = input ? sd_stored_parse(input, "file", err) : NULL;
    if (input)
        sd_input_close(input);
    if (document && check_format(document, format, err) == 0)
        return document;
    sd_error_prefix(err, "%s", path);
    cJSON_Delete(document);
    return NULL;
}

void sd_put_string(cJSON *object, const char *key, const char *value)
{
    if (value)
        cJSON_AddStringToObject(object, key, value);
}

void sd_put_strings(cJSON *object, const char *key, const sd_strings *values)
{
    if (values->len)
        cJSON_AddItemToObject(
            object, key,
            cJSON_CreateStringArray((const char *const *)values->at, (int)values->len));
}

cJSON *sd_put_item(cJSON *array)
{
    cJSON *item = cJSON_CreateObject();
    cJSON_AddItemToArray(array, item);
    return item;
}

const char *sd_get_string(const cJSON *object, const char *key)
{
    return cJSON_GetStringValue(cJSON_GetObjectItemCaseSensitive(object, key));
}

double sd_get_number(const cJSON *object, const char *key)
{
    double number = cJSON_GetNumberValue(cJSON_GetObjectItemCaseSensitive(object, key));
    return number > 0 ? fmin(number, 1e15) : 0;
}

int64_t sd_get_count(const cJSON *object, const char *key)
{
    return (int64_t)sd_get_number(object, key);
}

bool sd_get_flag(const cJSON *object, const char *key)
{
    return cJSON_IsTrue(cJSON_GetObjectItemCaseSensitive(object, key));
}

void sd_get_strings(const cJSON *object, const char *key, sd_strings *values)
{
    for (const cJSON *item = sd_get_items(object, key); item; item = item->next)
        if (cJSON_IsString(item))
            sd_push(values, sd_strdup(item->valuestring));
}

const cJSON *sd_get_items(const cJSON *object, const char *key)
{
    const cJSON *array = cJSON_GetObjectItemCaseSensitive(object, key);
    return array && cJSON_IsArray(array) ? array->child : NULL;
}
