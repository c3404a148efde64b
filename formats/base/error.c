#include "formats/base/error.h"

#include <errno.h>
#include <stdio.h>

#include "formats/base/text.h"

void sd_error_set(struct sd_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->kind = SD_ERROR_OTHER;
    err->detail = 0;
}

void sd_error_prefix(struct sd_error *err, const char *format, ...)
{
    struct sd_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&text, format, arguments);
    va_end(arguments);
    err->detail = SD_MIN(text.len + strlen(": "), sizeof err->message - 1);
    sd_text_printf(&text, ": %s", err->message);
    snprintf(err->message, sizeof err->message, "%s", text.at);
    free(text.at);
}

void sd_error_set_errno(struct sd_error *err, const char *what)
{
    char buffer[128];
    const char *meaning = strerror_r(errno, buffer, sizeof buffer);
    sd_error_set(err, "%s%s%s", what ? what : "", what ? ": " : "", meaning);
}

void sd_warn(sd_warnings *warnings, const char *code, const char *format, ...)
{
    struct sd_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&text, format, arguments);
    va_end(arguments);
    struct sd_warning warning = {.message = sd_text_take(&text)};
    SD_EACH (known, warnings) {
        if (sd_same(known->message, warning.message)) {
            free(warning.message);
            return;
        }
    }
    snprintf(warning.code, sizeof warning.code, "%s", code);
    sd_push(warnings, warning);
}

void sd_warn_all(sd_warnings *warnings, const char *context, const sd_warnings *others)
{
    SD_EACH (other, others)
        sd_warn(warnings, other->code, "%s%s%s", context ? context : "", context ? ": " : "",
                other->message);
}

bool sd_warned(const sd_warnings *warnings, const char *code)
{
    SD_EACH (warning, warnings)
        if (sd_same(warning->code, code))
            return true;
    return false;
}

void sd_warnings_free(sd_warnings *warnings)
{
    SD_EACH (warning, warnings)
        free(warning->message);
    sd_vec_free(warnings);
}
