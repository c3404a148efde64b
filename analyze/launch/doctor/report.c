#include "analyze/launch/doctor/report.h"

#include "analyze/launch/settings/variables.h"
#include "analyze/report/warnings.h"

enum {
    FEW_FINDINGS = 3
};

static const struct {
    const char *name; /* in the JSON and among the facts */
    const char *title;
} parts[] = {{"gpu", "GPU"}, {"driver", "driver"}, {"cupti", "CUPTI"}, {"collector", "collector"}};

static void add_data(cJSON *json, const struct sd_diagnosis *diagnosis)
{
    if (diagnosis->outlook == SD_MACHINE_UNCHECKED) {
        sd_json_add_null(json, "machine");
    } else {
        cJSON *machine = sd_json_add_object(json, "machine");
        sd_json_add_bool(machine, "can_record", diagnosis->outlook == SD_CAN_RECORD);
        for (size_t i = 0; i < SD_COUNT(parts); i++)
            sd_json_add_text(machine, parts[i].name, sd_fact(&diagnosis->found, parts[i].name));
    }
    sd_json_add_text(json, "nccl_version", diagnosis->nccl.version);
    sd_json_add_text(json, "nccl_library", diagnosis->nccl.path);
    sd_json_add_integer(json, "settings_checked", (int64_t)diagnosis->settings);
    cJSON *findings = sd_json_add_list(json, "findings");
    SD_EACH (finding, &diagnosis->findings) {
        cJSON *item = sd_json_add_object(findings, NULL);
        sd_json_add_text(item, "variable", finding->variable);
        sd_json_add_text(item, "level", sd_level_name(finding->level));
        sd_json_add_text(item, "code", finding->code);
        sd_json_add_text(item, "place", finding->place);
        sd_json_add_text(item, "message", finding->message);
    }
}

static void say_answer(struct sd_document *document, const struct sd_diagnosis *diagnosis)
{
    static const char *const outlooks[] = {
        [SD_NO_GPU] = "There is no GPU here, so `record` would keep only a job's log.",
        [SD_CANNOT_RECORD] = "A recording made here would hold no GPU work.",
        [SD_CAN_RECORD] = "A trial recording worked.",
    };
    long long errors = (long long)sd_findings_count(&diagnosis->findings, SD_ERROR);
    long long warnings = (long long)sd_findings_count(&diagnosis->findings, SD_WARNING);
    if (errors)
        sd_answer(document, SD_TONE_BAD, "%lld ERROR%s.", errors, errors == 1 ? "" : "S");
    else if (warnings)
        sd_answer(document, SD_TONE_CAUTION, "%lld WARNING%s.", warnings, warnings == 1 ? "" : "S");
    else
        sd_answer(document, SD_TONE_GOOD, "OK.");
    if (outlooks[diagnosis->outlook])
        sd_say_more(document, "%s", outlooks[diagnosis->outlook]);
    if (diagnosis->settings)
        sd_say_more(document, "Checked %zu NCCL setting%s.", diagnosis->settings,
                    sd_plural((long long)diagnosis->settings));
    else
        sd_say_more(document, "There is no NCCL setting to check.");
}

static void list_findings(struct sd_document *document, const sd_findings *findings)
{
    static const enum sd_tone tones[SD_LEVELS] = {SD_TONE_BAD, SD_TONE_CAUTION, SD_TONE_PLAIN};
    struct sd_grid *grid = sd_add_grid(document, "level|finding");
    sd_set_importance(document, SD_IMPORTANT);
    for (enum sd_level level = SD_ERROR; level < SD_LEVELS; level++) {
        SD_EACH (finding, findings) {
            if (finding->level != level)
                continue;
            sd_put_toned(grid, tones[level], sd_level_name(level));
            sd_putf(grid, "%s%s%s", finding->place ? finding->place : "",
                    finding->place ? ": " : "", finding->message);
        }
    }
}

/* A brief may have no room for every finding, so it also names all their kinds. */
static void say_kinds(struct sd_document *document, const sd_findings *findings)
{
    sd_warnings warnings = {0};
    SD_EACH (finding, findings)
        sd_warn(&warnings, finding->code, "%td", finding - findings->at);
    sd_warning_groups groups = sd_group_warnings(&warnings);
    char *codes = sd_list_warning_codes(&groups, 0);
    sd_say(document, SD_BLOCK_SENTENCES, "All findings by kind: %s.", codes);
    sd_set_importance(document, SD_ESSENTIAL);
    free(codes);
    sd_warning_groups_free(&groups);
    sd_warnings_free(&warnings);
}

static void list_parts(struct sd_document *document, const struct sd_diagnosis *diagnosis)
{
    struct sd_grid *grid = sd_add_grid(document, "part|found");
    sd_set_importance(document, SD_OPTIONAL);
    for (size_t i = 0; i < SD_COUNT(parts); i++) {
        sd_put(grid, parts[i].title);
        sd_put(grid, sd_fact(&diagnosis->found, parts[i].name));
    }
}

static void say_reference(struct sd_document *document, const struct sd_nccl *nccl)
{
    if (nccl->path)
        sd_say(document, SD_BLOCK_NOTE, "The names of settings are those of NCCL%s%s, in %s.",
               nccl->version ? " " : "", nccl->version ? nccl->version : "", nccl->path);
    else
        sd_say(document, SD_BLOCK_NOTE,
               "No libnccl was read, so a name counts if any recent NCCL up to 2.%d has it.",
               SD_NEWEST_KNOWN_NCCL);
}

int sd_report_diagnosis(const struct sd_diagnosis *diagnosis, const struct sd_destination *to,
                        struct sd_error *err)
{
    const sd_warnings none = {0};
    struct sd_document document = {sd_strdup("stepdiff doctor"), .warnings = &none};
    struct sd_report report = {sd_json_report("doctor", &none), &document, "findings"};
    add_data(report.json, diagnosis);
    say_answer(&document, diagnosis);
    if (diagnosis->findings.len)
        list_findings(&document, &diagnosis->findings);
    if (to->brief && diagnosis->findings.len > FEW_FINDINGS)
        say_kinds(&document, &diagnosis->findings);
    if (diagnosis->outlook != SD_MACHINE_UNCHECKED)
        list_parts(&document, diagnosis);
    say_reference(&document, &diagnosis->nccl);
    return sd_report_write(&report, to, err);
}
