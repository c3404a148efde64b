#include "analyze/launch/script/script.h"

#include "formats/io/shell.h"
#include "formats/model/server_log.h"
#include "formats/wire/kept_settings.h"

__asm__(".pushsection .rodata\n"
        "sd_job_sh: .incbin \"analyze/launch/script/job.sh\"\n"
        ".byte 0\n"
        ".popsection");
extern const char sd_job_sh[] __attribute__((visibility("hidden")));

void sd_script_define(struct sd_script *script, const char *name, const char *value)
{
    sd_text_printf(&script->text, "%s=", name);
    sd_quote_word(&script->text, value ? value : "");
    sd_text_puts(&script->text, "\n");
}

/* `name` is the variable that carries the value if it is a secret; with NULL, one is made up. */
static void add_value(struct sd_script *script, const char *value, bool is_secret, const char *name)
{
    if (!is_secret || !script->keeps_secrets_out) {
        sd_quote_word(&script->text, value);
        return;
    }
    SD_EACH (secret, &script->secrets)
        if (name && sd_starts_with(*secret, name) && (*secret)[strlen(name)] == '=')
            name = NULL;
    char *carrier =
        name ? sd_strdup(name) : sd_format("STEPDIFF_SECRET_%zu", script->secrets.len + 1);
    sd_push(&script->secrets, sd_format("%s=%s", carrier, value));
    sd_text_printf(&script->text, "\"$%s\"", carrier);
    free(carrier);
}

void sd_script_add_command(struct sd_script *script, const char *name, const sd_strings *words)
{
    sd_text_printf(&script->text, "%s() { \"$1\"", name);
    for (size_t i = 0; i < words->len; i++) {
        sd_text_puts(&script->text, " ");
        add_value(script, words->at[i],
                  sd_argument_is_secret(i ? words->at[i - 1] : NULL, words->at[i]), NULL);
    }
    sd_text_puts(&script->text, "; }\n");
}

void sd_script_begin_function(struct sd_script *script, const char *name)
{
    sd_text_printf(&script->text, "%s() { :\n", name);
}

void sd_script_end_function(struct sd_script *script)
{
    sd_text_puts(&script->text, "}\n");
}

static bool is_secret_variable(const char *name, const char *value)
{
    char *entry = sd_format("%s=%s", name, value);
    bool is_secret = sd_argument_is_secret(NULL, entry);
    free(entry);
    return is_secret;
}

void sd_script_set(struct sd_script *script, const char *name, const char *value)
{
    sd_text_printf(&script->text, value ? "export %s=" : "unset %s", name);
    if (value)
        add_value(script, value, is_secret_variable(name, value), name);
    sd_text_puts(&script->text, "\n");
}

void sd_script_extend(struct sd_script *script, const char *name, const char *suffix,
                      const char *alone)
{
    bool is_secret = is_secret_variable(name, alone);
    sd_text_printf(&script->text, "if [ \"${%s-}\" ]; then export %s=\"$%s\"", name, name, name);
    add_value(script, suffix, is_secret, NULL);
    sd_text_printf(&script->text, "; else export %s=", name);
    add_value(script, alone, is_secret, NULL);
    sd_text_puts(&script->text, "; fi\n");
}

char *sd_script_complete(const char *definitions, const char *run_id, const char *directory)
{
    struct sd_script script = {0};
    sd_text_puts(&script.text, definitions);
    sd_script_define(&script, "sd_run", run_id);
    sd_script_define(&script, "sd_dir", directory);
    sd_script_define(&script, "sd_log", SD_SERVER_LOG);
    sd_script_define(&script, "sd_heading", SD_SERVER_LOG_HEADING);
    /* The text may go on a command line, so it loses its comments and its indentation. */
    for (const char *line = sd_job_sh; *line;) {
        line += strspn(line, " \n");
        size_t len = strcspn(line, "\n");
        if (len && *line != '#')
            sd_text_printf(&script.text, "%.*s\n", (int)len, line);
        line += len;
    }
    return sd_text_take(&script.text);
}

char *sd_fill_in(const char *word, const char *placeholder, const char *value)
{
    struct sd_text text = {0};
    for (const char *at; (at = strstr(word, placeholder)); word = at + strlen(placeholder))
        sd_text_printf(&text, "%.*s%s", (int)(at - word), word, value);
    sd_text_puts(&text, word);
    return sd_text_take(&text);
}
