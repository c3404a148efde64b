#include "analyze/report/setups.h"

#include "formats/io/shell.h"

enum {
    /* A command can be a whole script. JSON has all of it. */
    MOST_SHOWN_BYTES = 240
};

void sd_setups_json(cJSON *json, const sd_setups *setups)
{
    if (!setups->len) {
        sd_json_add_null(json, "setups");
        return;
    }
    cJSON *list = sd_json_add_list(json, "setups");
    SD_EACH (setup, setups) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "name", setup->arm);
        sd_json_add_texts(item, "settings", &setup->settings);
        sd_json_add_texts(item, "arguments", &setup->arguments);
        sd_json_add_text(item, "commit", setup->commit);
    }
}

static void put_words(struct sd_grid *grid, const sd_strings *words, size_t most_bytes)
{
    struct sd_text text = {0};
    sd_quote_words(&text, words);
    size_t len = SD_MIN(text.len, most_bytes);
    while (len && (text.at[len] & 0xc0) == 0x80)
        len--;
    sd_putf(grid, "%.*s%s", (int)len, text.len ? text.at : "", len < text.len ? "..." : "");
    free(text.at);
}

void sd_show_setups(struct sd_document *document, const sd_setups *setups)
{
    if (!setups->len)
        return;
    sd_say(document, SD_BLOCK_HEADING, "What ran (each arm adds its own to the control's)");
    struct sd_grid *grid = sd_add_grid(document, "arm|commit|settings|command or arguments");
    SD_EACH (setup, setups) {
        sd_put(grid, setup->arm);
        sd_putf(grid, "%.12s", setup->commit ? setup->commit : "");
        put_words(grid, &setup->settings, SIZE_MAX);
        put_words(grid, &setup->arguments, MOST_SHOWN_BYTES);
    }
}
