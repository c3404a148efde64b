/*
 * libFuzzer's way into every parser; FUZZ_TARGET names one. Input that a target's readers accept
 * goes on through the summary to the report. Formats with checksums are given pieces, each after
 * two bytes of length, which are framed here so that mutations reach what is inside.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "analyze/experiment/evaluation.h"
#include "analyze/experiment/plan_file.h"
#include "analyze/launch/settings/lint.h"
#include "analyze/report/brief.h"
#include "analyze/report/results.h"
#include "formats/base/files.h"
#include "formats/io/protobuf.h"
#include "formats/io/shell.h"
#include "formats/store/digest/digest.h"
#include "formats/store/sweep/ledger.h"
#include "formats/wire/arms.h"
#include "formats/wire/encoder.h"

enum {
    REJECTED = -1 /* libFuzzer then keeps the input out of its corpus */
};

static char folder[] = "/dev/shm/stepdiff-fuzz-XXXXXX";
static char *path;

static void render(struct sd_document *document, cJSON *json)
{
    struct sd_text out = {0};
    sd_render_text(document, false, &out);
    sd_render_html(document, &out);
    sd_render_markdown(document, &out);
    sd_render_csv(json, NULL, &out);
    sd_make_brief(document, out.len % 2);
    free(out.at);
    cJSON_Delete(json);
    sd_document_free(document);
}

/* Returns whether the steps were inferred. */
static bool summarize_with(const struct sd_scoring *scoring)
{
    struct sd_summary summary;
    struct sd_error err;
    if (sd_summarize_path(path, &(struct sd_read_options){.keys = SD_ALL_KEYS}, scoring, &summary,
                          &err) == 0) {
        struct sd_document document = {.warnings = &summary.warnings};
        cJSON *json = sd_json_report("summary", document.warnings);
        sd_summary_json(json, &summary);
        sd_summary_document(&document, &summary);
        render(&document, json);
    }
    bool are_inferred = summary.steps.are_inferred;
    sd_summary_free(&summary);
    return are_inferred;
}

static void summarize(void)
{
    if (summarize_with(&(struct sd_scoring){0}))
        summarize_with(&(struct sd_scoring){.has_skip = true, .skip = 1});
}

static void judge(struct sd_experiment *experiment, struct sd_criteria *criteria)
{
    struct sd_evaluation evaluation = {0};
    struct sd_error err;
    if (sd_evaluate(experiment, criteria, &evaluation, &err) == 0) {
        struct sd_document document = {.warnings = &evaluation.verdict.warnings};
        cJSON *json = sd_json_report("verdict", document.warnings);
        sd_verdict_json(json, &evaluation.verdict);
        sd_verdict_document(&document, &evaluation.verdict);
        render(&document, json);
    }
    sd_evaluation_free(&evaluation);
}

static void judge_table(void)
{
    struct sd_experiment experiment = {0};
    struct sd_criteria criteria = {0};
    struct sd_error err;
    bool has_scores = sd_experiment_read_table(&experiment, path, &criteria, &err) == 0;
    /* A table of paths would lead to files that are not the fuzzer's. */
    SD_EACH (entry, &experiment.entries)
        has_scores &= !entry->path;
    if (has_scores)
        judge(&experiment, &criteria);
    sd_experiment_free(&experiment);
}

/* Judges the file as one run in which arms took turns: a table, or else a sweep's recording. */
static void judge_turns(enum sd_path_origin origin)
{
    struct sd_experiment experiment = {
        .design = {.in_run = true, .block = origin == SD_PATH_ORIGIN_LAUNCHED}};
    struct sd_entry *entry = sd_experiment_add(&experiment, NULL);
    entry->path = sd_strdup(origin == SD_PATH_ORIGIN_NAMED ? path : folder);
    entry->origin = origin;
    judge(&experiment, &(struct sd_criteria){0});
    sd_experiment_free(&experiment);
}

static void judge_rounds(void)
{
    judge_turns(SD_PATH_ORIGIN_NAMED);
}

static void judge_choices(void)
{
    judge_turns(SD_PATH_ORIGIN_LAUNCHED);
}

/* What the collector reads from its environment must come back the same once it is written. */
static void read_rotation(void)
{
    static struct sd_rotation rotation;
    static char text[2][SD_ROTATION_BYTES];
    FILE *stream = fopen(path, "r");
    if (!stream)
        abort();
    text[0][fread(text[0], 1, sizeof text[0] - 1, stream)] = '\0';
    fclose(stream);
    if (sd_rotation_parse(&rotation, text[0]))
        return;
    sd_rotation_write(&rotation, text[0]);
    if (sd_rotation_parse(&rotation, text[0]))
        abort();
    sd_rotation_write(&rotation, text[1]);
    if (!sd_same(text[0], text[1]) || sd_slot_of(&rotation, 1000).arm >= rotation.count)
        abort();
}

static void read_settings(void)
{
    struct sd_error err;
    sd_assignments settings = {0};
    sd_findings findings = {0};
    if (sd_env_file_read(path, &settings, &err) == 0)
        sd_lint_settings(&settings, &(struct sd_nccl){0}, &findings);
    sd_findings_free(&findings);
    sd_assignments_free(&settings);

    sd_plan_lines lines = {0};
    sd_strings words = {0};
    sd_plan_file_read(path, &lines, &err);
    SD_EACH (line, &lines)
        if (line->value && sd_split_words(line->value, &words, &err) == 0)
            free(sd_unquote_value(line->value, &err));
    sd_strings_free(&words);
    sd_plan_lines_free(&lines);

    struct sd_ledger ledger;
    sd_ledger_load(&ledger, folder, &err);
    sd_ledger_free(&ledger);
}

static void add_chunk(struct sd_text *file, struct sd_slice piece,
                      const struct sd_chunk_format *format)
{
    uint8_t *packed = sd_alloc(sd_chunk_bound(piece.len) + SD_FILE_HEADER_BYTES, 1);
    sd_chunk_file_header(format, packed);
    sd_text_add(file, packed, file->len ? 0 : SD_FILE_HEADER_BYTES);
    sd_text_add(file, packed, sd_chunk_pack(piece.at, piece.len, packed));
    free(packed);
}

static void frame_recording(struct sd_text *file, struct sd_slice piece)
{
    add_chunk(file, piece, &sd_recording_format);
}

static void frame_digest(struct sd_text *file, struct sd_slice piece)
{
    add_chunk(file, piece, &sd_digest_format);
}

static void add_with_crc32c(struct sd_text *file, const void *bytes, size_t len)
{
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < 8 * len; i++) {
        crc ^= i % 8 ? 0 : ((const uint8_t *)bytes)[i / 8];
        crc = crc >> 1 ^ (crc & 1 ? 0x82F63B78 : 0);
    }
    crc = (~crc >> 15 | ~crc << 17) + 0xA282EAD8;
    sd_text_add(file, bytes, len);
    sd_text_add(file, &crc, sizeof crc);
}

static void frame_tfevents(struct sd_text *file, struct sd_slice piece)
{
    add_with_crc32c(file, &(uint64_t){piece.len}, sizeof(uint64_t));
    add_with_crc32c(file, piece.at, piece.len);
}

/* A piece's first byte is the type of its fragment. */
static void frame_wandb(struct sd_text *file, struct sd_slice piece)
{
    sd_text_add(file, ":W&B\xe1\xbe", file->len ? 0 : 7);
    sd_text_add(file, &(uint32_t){(uint32_t)crc32(0, (const Bytef *)piece.at, (uInt)piece.len)}, 4);
    sd_text_add(file, &(uint16_t){(uint16_t)(piece.len - 1)}, 2);
    sd_text_add(file, piece.at, piece.len);
}

extern const struct sd_reader sd_json_trace_reader, sd_export_reader, sd_xplane_reader,
    sd_nsys_reader, sd_step_table_reader, sd_golden_reader, sd_nccl_tests_json_reader,
    sd_serving_reader, sd_decode_bench_reader, sd_json_array_reader, sd_aiperf_reader,
    sd_download_reader, sd_manifest_reader, sd_marks_reader;

static const struct target {
    const char *name;
    void (*run)(void);
    void (*frame)(struct sd_text *file, struct sd_slice piece);
    const struct sd_reader *readers[12]; /* one of which must bid, if there are any */
} targets[] = {
    {"chrome", summarize, NULL, {&sd_json_trace_reader, &sd_export_reader}},
    {"xplane", summarize, NULL, {&sd_xplane_reader}},
    {"nsys", summarize, NULL, {&sd_nsys_reader}},
    {"recording", summarize, frame_recording},
    {"digest", summarize, frame_digest},
    {"tfevents", summarize, frame_tfevents},
    {"wandb", summarize, frame_wandb},
    {"documents",
     summarize,
     NULL,
     {&sd_golden_reader, &sd_nccl_tests_json_reader, &sd_serving_reader, &sd_decode_bench_reader,
      &sd_json_array_reader, &sd_aiperf_reader, &sd_download_reader, &sd_manifest_reader,
      &sd_marks_reader}},
    {"logs", summarize}, /* and step tables, gzip and the frames themselves */
    {"scores", judge_table},
    {"rounds", judge_rounds},
    {"choices", judge_choices, frame_recording},
    {"rotation", read_rotation},
    {"settings", read_settings}, /* and plans and sweep.json */
};

static void clean_up(void)
{
    unlink(path);
    rmdir(folder);
}

static const struct target *chosen_target(void)
{
    static const struct target *chosen;
    for (size_t i = 0; i < SD_COUNT(targets) && !chosen; i++) {
        if (sd_same(getenv("FUZZ_TARGET"), targets[i].name) && mkdtemp(folder) && !atexit(clean_up))
            chosen = &targets[i];
    }
    if (!chosen)
        abort();
    const char *name = chosen->frame == frame_recording ? "job.stepdiff" : SD_LEDGER_FILE;
    path = path ? path : sd_path_join(folder, name);
    return chosen;
}

static bool is_accepted(const struct target *target, struct sd_slice input)
{
    for (const struct sd_reader *const *reader = target->readers; *reader; reader++)
        if (input.len && (*reader)->probe(input) >= SD_BID_LIKELY)
            return true;
    return !target->readers[0];
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct target *target = chosen_target();
    struct sd_slice input = {(const char *)data, size};
    if (!is_accepted(target, (struct sd_slice){input.at, SD_MIN(size, SD_HEAD_BYTES)}))
        return REJECTED;
    struct sd_text file = {0};
    sd_text_add(&file, input.at, target->frame ? 0 : size);
    while (target->frame && input.len > 2) {
        struct sd_slice piece = {input.at + 2,
                                 SD_MIN(sd_little_endian(input.at, 2), input.len - 2)};
        target->frame(&file, piece);
        input = (struct sd_slice){piece.at + piece.len, input.len - 2 - piece.len};
    }
    FILE *stream = fopen(path, "w");
    if (!stream || fwrite(file.at, 1, file.len, stream) != file.len || fclose(stream) != 0)
        abort();
    free(file.at);
    target->run();
    return 0;
}
