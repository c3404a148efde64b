#include "analyze/report/screen.h"

#include "analyze/report/figure.h"

void sd_screen_json(cJSON *json, const sd_screen *screen)
{
    if (!screen->len) {
        sd_json_add_null(json, "screen");
        return;
    }
    cJSON *list = sd_json_add_list(json, "screen");
    SD_EACH (setting, screen) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "name", setting->name);
        sd_json_add_real(item, "effect_pct", setting->effect_pct);
        sd_json_add_bool(item, "kept", setting->kept);
        sd_json_add_bool(item, "crashed", setting->crashed);
        sd_json_add_text(item, "note", setting->note);
    }
}

void sd_show_screen(struct sd_document *document, const sd_screen *screen)
{
    if (!screen->len)
        return;
    sd_say(document, SD_BLOCK_HEADING, "The screen");
    struct sd_grid *grid = sd_add_grid(document, "setting|>apparent change|stacked|note");
    sd_set_importance(document, SD_OPTIONAL);
    SD_EACH (setting, screen) {
        sd_put(grid, setting->name);
        sd_put(grid, sd_percent_change(setting->effect_pct).text);
        sd_put(grid, setting->kept ? "yes" : "no");
        sd_put(grid, setting->note ? setting->note : "");
    }
    sd_say(
        document, SD_BLOCK_NOTE,
        "These figures only chose which settings to stack, and noise inflates the chosen ones, so "
        "do not quote them as gains. The verdict on the stack is about all its settings together.");
}

int sd_report_screen(const sd_screen *screen, const struct sd_destination *to, struct sd_error *err)
{
    sd_warnings warnings = {0};
    sd_warn_of_screen(screen, &warnings);
    struct sd_document document = {sd_strdup("stepdiff verdict"), .warnings = &warnings};
    sd_answer(&document, SD_TONE_PLAIN, "NOTHING KEPT.");
    sd_say_more(&document, "No setting seemed to help, so there is no stack to judge.");
    sd_show_screen(&document, screen);
    struct sd_report report = {sd_json_report("verdict", &warnings), &document, "screen"};
    sd_json_add_null(report.json, "control");
    sd_json_add_list(report.json, "arms");
    sd_json_add_list(report.json, "overall");
    sd_json_add_list(report.json, "runs");
    sd_screen_json(report.json, screen);
    int rc = sd_report_write(&report, to, err);
    sd_warnings_free(&warnings);
    return rc;
}
