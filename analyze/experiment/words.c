#include "analyze/experiment/words.h"

#include "formats/store/manifest/manifest.h"
#include "formats/wire/kept_settings.h"

#define BLANKS " \t\r\n"

static int refuse_expansion(char c, struct sd_error *err)
{
    return sd_fail(err,
                   "no shell reads this, so %c would not do what it does there; put it in single "
                   "quotes to pass it on as it is, or use sh -c '...'",
                   c);
}

/* Word processors and chat programs put these in place of plain quotes. */
static int refuse_curly_quote(const char *at, struct sd_error *err)
{
    if (sd_starts_with(at, "\u201c") || sd_starts_with(at, "\u2018"))
        return sd_fail(err, "there is a curly quotation mark; use \" or '");
    return 0;
}

/* From an opening quote. Returns what follows the closing one, or NULL. */
static const char *take_quoted(const char *at, struct sd_text *word, struct sd_error *err)
{
    char quote = *at++;
    for (; *at && *at != quote; at++) {
        if (quote == '"' && (*at == '$' || *at == '`')) {
            refuse_expansion(*at, err);
            return NULL;
        }
        if (quote == '"' && *at == '\\' && at[1] && strchr("\"\\$`", at[1]))
            at++;
        sd_text_add(word, at, 1);
    }
    if (!*at)
        sd_error_set(err, "a %c is never closed", quote);
    return *at ? at + 1 : NULL;
}

/* Returns what follows the word, or NULL. */
static const char *take_word(const char *at, struct sd_text *word, struct sd_error *err)
{
    if (sd_starts_with(at, "~/")) {
        refuse_expansion('~', err);
        return NULL;
    }
    while (at && *at && !strchr(BLANKS, *at)) {
        if (*at == '\'' || *at == '"') {
            at = take_quoted(at, word, err);
            continue;
        }
        if ((strchr("$`;|&<>", *at) ? refuse_expansion(*at, err) : refuse_curly_quote(at, err)) < 0)
            return NULL;
        at += *at == '\\' && at[1];
        sd_text_add(word, at++, 1);
    }
    return at;
}

int sd_split_words(const char *text, sd_strings *words, struct sd_error *err)
{
    for (const char *at = text; at += strspn(at, BLANKS), *at && *at != '#';) {
        struct sd_text word = {0};
        at = take_word(at, &word, err);
        sd_push(words, sd_text_take(&word));
        if (!at)
            return -1;
    }
    return 0;
}

static char *take_bare_value(const char *text, struct sd_error *err)
{
    const char *at = text;
    if (*text == '#' && text[1] && !strchr(BLANKS, text[1])) {
        sd_error_set(err, "a value that starts with # needs quotes");
        return NULL;
    }
    for (; *at; at++) {
        bool starts_word = at == text || strchr(BLANKS, at[-1]);
        if (starts_word && *at == '#')
            break;
        if (starts_word && *at == ';') {
            sd_error_set(err, "' ;' could start a comment or be part of the value; use # for a "
                              "comment, or put the value in quotes");
            return NULL;
        }
        if (*at == '$' || *at == '`' || (at == text && sd_starts_with(at, "~/"))) {
            sd_error_set(err,
                         "%c is not expanded; use += to extend a variable, or put the value in "
                         "single quotes to pass it on as it is",
                         *at);
            return NULL;
        }
    }
    return sd_slice_dup(sd_slice_trim((struct sd_slice){text, (size_t)(at - text)}));
}

char *sd_unquote_value(const char *text, struct sd_error *err)
{
    if (refuse_curly_quote(text, err) < 0)
        return NULL;
    if (*text != '\'' && *text != '"')
        return take_bare_value(text, err);
    struct sd_text value = {0};
    const char *rest = take_quoted(text, &value, err);
    if (rest && strchr("#;", rest[strspn(rest, BLANKS)]))
        return sd_text_take(&value);
    if (rest)
        sd_error_set(err, "text follows the closing quote; quote the value as a whole");
    free(value.at);
    return NULL;
}

void sd_quote_words(struct sd_text *text, const sd_strings *words, bool in_full)
{
    for (size_t i = 0; i < words->len; i++) {
        if (text->len)
            sd_text_puts(text, " ");
        if (!in_full && sd_argument_is_secret(i ? words->at[i - 1] : NULL, words->at[i]))
            sd_text_puts(text, SD_WITHHELD);
        else
            sd_text_add_word(text, words->at[i]);
    }
}

void sd_copy_words(sd_strings *to, const sd_strings *from)
{
    SD_EACH (word, from)
        sd_push(to, sd_strdup(*word));
}

bool sd_has_word(const sd_strings *words, const char *word)
{
    SD_EACH (other, words)
        if (sd_same(*other, word))
            return true;
    return false;
}
