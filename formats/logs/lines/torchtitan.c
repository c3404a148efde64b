/* TorchTitan: "step: 12  loss: 7.1  memory: 61.20GiB(77.31%)  tps: 12,340  mfu: 41.47%". */
#include "formats/logs/scan.h"

#define GIB 1073741824.0

static void take_step(struct sd_scan *scan, struct sd_slice line)
{
    const char *start = line.at;
    int64_t step;
    struct sd_number loss, memory, number;
    if (!sd_take_through(&line, "step:") ||
        sd_slice_find(sd_slice_between(start, line.at), "validate step:") ||
        !sd_take_digits(&line, &step))
        return;
    bool has_loss = sd_scan_number(scan, &line, "loss:", &loss);
    if (!sd_scan_number(scan, &line, "memory:", &memory) || !sd_take(&line, "GiB"))
        return;
    /* In 2024, TorchTitan logged words a second instead of tokens. */
    const char *rate = sd_scan_number(scan, &line, "tps:", &number)   ? "tps"
                       : sd_scan_number(scan, &line, "wps:", &number) ? "wps"
                                                                      : NULL;
    if (!rate)
        return;
    sd_scan_step(scan, "torchtitan", step);
    sd_logbook_memory(&scan->book, SD_MEMORY_RESERVED, memory.value * GIB);
    sd_logbook_value(&scan->book, sd_slice_of(rate), number);
    if (has_loss)
        sd_logbook_value(&scan->book, sd_slice_of("loss"), loss);
    sd_scan_value(scan, &line, "tflops:", "tflops");
    sd_scan_value(scan, &line, "mfu:", "mfu");
}

static void take_device(struct sd_scan *scan, struct sd_slice rest)
{
    const char *end = sd_slice_find(rest, " with ");
    char *name = end ? sd_slice_dup(sd_slice_between(rest.at, end)) : NULL;
    sd_fact_add(&scan->book.source->facts, SD_FACT_GPU, name);
    free(name);
    struct sd_number gib;
    if (sd_scan_number(scan, &rest, " with ", &gib) && gib.value > 0 && gib.value < 1e6)
        scan->book.source->log.limit_bytes = (int64_t)(gib.value * GIB);
}

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    int64_t before = scan->book.records;
    take_step(scan, line);
    if (scan->book.records > before || !sd_take_through(&line, "[titan]"))
        return;
    /* Set even without a step, so that a run which failed at its start is still read as a log. */
    scan->has_content = true;
    scan->format = scan->format ? scan->format : "torchtitan";
    scan->has_finished |= sd_slice_find(line, "Training completed") != NULL;
    if (sd_take_through(&line, " capacity:"))
        take_device(scan, line);
}

const struct sd_line_format sd_torchtitan_lines = {{"[titan]", " memory: "}, 0, take};
