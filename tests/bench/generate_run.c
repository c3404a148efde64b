/*
 * Writes a constructed run: one recording for each rank of a job that never ran.
 *
 * A step is some layers of compute kernels, each followed by an all-gather that ends on all ranks
 * together, once the last has come. So the wait that a late rank causes is known exactly.
 */
#include <getopt.h>
#include <inttypes.h>

#include "formats/base/files.h"
#include "formats/base/parallel.h"
#include "formats/base/text.h"
#include "formats/model/facts.h"
#include "formats/wire/encoder.h"

static const char usage[] =
    "usage: generate_run DIRECTORY [OPTION]...\n"
    "  --ranks N (4)  --steps N (12)  --first-step N (0)  --seed N (1)\n"
    "  --kernels N (64)    compute kernels a step,\n"
    "  --names N (16)        with this many names\n"
    "  --layers N (4)      all-gathers a step\n"
    "  --kernel-ns N (20000)  --gather-ns N (50000)\n"
    "  --noise-ns N (0)    a kernel gives up to this much of its time to the next\n"
    "  --jitter-ns N (0)   a layer takes up to this much longer, differently on each rank\n"
    "  --late-rank N       this rank computes longer before each all-gather,\n"
    "  --late-ns N (200000)  by this much\n"
    "  --skew-ns N (0)     each host of 4 ranks has a clock that is off by up to this much\n"
    "  --copy-engine 1     the all-gathers run as copies\n"
    "  --scopes 1          each layer is a range, and the gap after a step is a wait for data\n"
    "  --unmarked 1        a step ends in a kernel of its own, and has no mark\n";

enum {
    RANKS_A_HOST = 4,
    GAP_NS = 1000,
    GATHER_BYTES = 1 << 20,
    GATHER_CTAS = 16,
    BATCH = 16 << 10,
    THREAD = 100,
    COMMUNICATOR = 0x5d1ff,
};

#define EPOCH INT64_C(1790000000000000000)

struct plan {
    int64_t ranks, steps, first_step, seed, kernels, layers, kernel_ns, gather_ns, jitter_ns;
    int64_t noise_ns, name_count;
    int64_t late_rank, late_ns, skew_ns, copy_engine, unmarked, scopes;
    const char *directory;
    char **names;
    int64_t *longest_extra; /* of any rank, for each layer of each step */
};

struct rank {
    const struct plan *plan;
    int64_t index, now;
    uint32_t correlation;
    uint64_t group;
    SD_VEC(struct sd_event) events;
    sd_strings strings;
};

/* From 0 to `most`, and the same for the same arguments. */
static int64_t draw(const struct plan *plan, int64_t who, int64_t when, int64_t most)
{
    uint64_t x = (uint64_t)plan->seed << 48 ^ (uint64_t)who << 32 ^ (uint64_t)when;
    for (int round = 0; round < 3; round++)
        x = (x ^ x >> 31) * 0x9e3779b97f4a7c15U;
    return (int64_t)((x >> 16) % (uint64_t)(most + 1));
}

static int64_t extra_ns(const struct plan *plan, int64_t rank, int64_t layer)
{
    return draw(plan, rank, layer, plan->jitter_ns) + (rank == plan->late_rank ? plan->late_ns : 0);
}

#define ADD(rank, KIND, member, ...)                                                               \
    sd_push(&(rank)->events, (struct sd_event){SD_EVENT_##KIND, .member = {__VA_ARGS__}})

static void add_fact(struct rank *rank, const char *name, char *value)
{
    sd_push(&rank->strings, value);
    ADD(rank, FACT, fact, name, value);
}

static void add_launch(struct rank *rank)
{
    ADD(rank, LAUNCH, launch, rank->now, ++rank->correlation, THREAD);
}

static void add_set_up(struct rank *rank)
{
    const struct plan *plan = rank->plan;
    add_fact(rank, "constructed", sd_strdup("generate_run"));
    add_fact(rank, SD_FACT_GPU, sd_strdup("constructed"));
    add_fact(rank, SD_FACT_PROFILER, sd_strdup(SD_PROFILER_OURS));
    add_fact(rank, SD_FACT_HOST, sd_format("node%" PRId64, rank->index / RANKS_A_HOST));
    add_fact(rank, SD_FACT_RUN_ID, sd_format("constructed-%" PRId64, plan->seed));
    add_fact(rank, SD_NATIVE_PID, sd_format("%" PRId64, 1000 + rank->index));
    add_fact(rank, SD_NATIVE_LAUNCHER_RANK, sd_format("%" PRId64, rank->index));
    add_fact(rank, SD_NATIVE_LAUNCHER_WORLD, sd_format("%" PRId64, plan->ranks));
    ADD(rank, COMMUNICATOR, communicator, COMMUNICATOR, plan->ranks, THREAD, rank->index, 0);
    ADD(rank, MEMORY, memory, rank->now, INT64_C(80) << 30, 0, SD__PB__MEMORY__KIND__CAPACITY);
    ADD(rank, MEMORY, memory, rank->now, INT64_C(40) << 30, 0, SD__PB__MEMORY__KIND__ALLOCATION);
}

static void add_compute(struct rank *rank, int64_t layer)
{
    const struct plan *plan = rank->plan;
    int64_t first = plan->kernels * (layer % plan->layers) / plan->layers;
    int64_t end = plan->kernels * (layer % plan->layers + 1) / plan->layers;
    int64_t extra = extra_ns(plan, rank->index, layer);
    for (int64_t i = first; i < end; i++) {
        int64_t start = rank->now + GAP_NS, name = i % plan->name_count;
        int64_t given = i + 1 < end ? draw(plan, rank->index, start, plan->noise_ns) : 0;
        rank->now = start + plan->kernel_ns + extra - given;
        extra = given;
        ADD(rank, WORK, work, {plan->names[name], 132 * (1 + name), 7}, start, rank->now,
            ++rank->correlation);
    }
}

static void add_gather(struct rank *rank, int64_t layer)
{
    static const char function[] = "AllGather";
    const struct plan *plan = rank->plan;
    int64_t start = rank->now + GAP_NS;
    int64_t wait = plan->longest_extra[layer] - extra_ns(plan, rank->index, layer);
    int64_t end = start + wait + plan->gather_ns;
    uint64_t group = ++rank->group;
    ADD(rank, CALL, call, group, COMMUNICATOR, GATHER_BYTES, function, .rank = rank->index);
    ADD(rank, SPAN, span, group, rank->now + 1, 2, THREAD);
    add_launch(rank);
    if (plan->copy_engine) {
        struct sd_shape copy = {.size = 4,
                                .stream = 9,
                                .kind = SD__PB__SHAPE__KIND__COPY,
                                .direction = SD__PB__SHAPE__DIRECTION__ON_DEVICE};
        ADD(rank, WORK, work, copy, start, start + wait / 2, rank->correlation);
        copy.size = GATHER_BYTES;
        ADD(rank, WORK, work, copy, start + wait, end, rank->correlation);
    } else {
        ADD(rank, CALL, call, group, COMMUNICATOR, GATHER_BYTES, function, "RING", "SIMPLE",
            rank->index, GATHER_CTAS, SD__PB__CALL__STAGE__PLANNED);
        ADD(rank, WORK, work, {"ncclDevKernel_AllGather_RING", GATHER_CTAS, 9}, start, end,
            rank->correlation);
    }
    rank->now = end;
}

static void add_edge(struct rank *rank, Sd__Pb__Scope__Kind kind, const char *name)
{
    if (!rank->plan->scopes)
        return;
    ADD(rank, SCOPE, scope, name, rank->now, .id = 1, .thread = THREAD, .kind = kind);
    add_launch(rank);
}

static void add_step(struct rank *rank, int64_t step)
{
    const struct plan *plan = rank->plan;
    int64_t begin = rank->now;
    add_launch(rank);
    for (int64_t layer = step * plan->layers; layer < (step + 1) * plan->layers; layer++) {
        add_edge(rank, SD__PB__SCOPE__KIND__RANGE, "layer");
        add_compute(rank, layer);
        add_edge(rank, SD__PB__SCOPE__KIND__END, NULL);
        add_gather(rank, layer);
    }
    ADD(rank, MEMORY, memory, rank->now, (INT64_C(32) << 30) + (rank->index << 20), 0,
        SD__PB__MEMORY__KIND__ALLOCATOR);
    add_launch(rank);
    add_edge(rank, SD__PB__SCOPE__KIND__INPUT, "loader");
    rank->now += GAP_NS;
    add_edge(rank, SD__PB__SCOPE__KIND__END, NULL);
    if (plan->unmarked) {
        ADD(rank, WORK, work, {"optimizer", 132, 7}, rank->now, rank->now + plan->kernel_ns,
            rank->correlation);
        rank->now += plan->kernel_ns;
        return;
    }
    ADD(rank, STEP, step, plan->first_step + step, begin, rank->now, THREAD,
        SD__PB__STEP__SOURCE__ANNOTATION);
}

static void write_events(struct rank *rank, struct sd_encoder *encoder, FILE *stream)
{
    for (size_t done = 0; done < rank->events.len;) {
        struct sd_encoded chunk =
            sd_encode(encoder, rank->events.at + done, rank->events.len - done);
        fwrite(chunk.bytes, 1, chunk.len, stream);
        done += chunk.events;
    }
    rank->events.len = 0;
}

static void write_steps(struct rank *rank, struct sd_encoder *encoder, FILE *stream)
{
    add_set_up(rank);
    if (rank->plan->scopes)
        ADD(rank, FACT, fact, SD_NATIVE_SCOPES, "yes");
    write_events(rank, encoder, stream);
    for (int64_t step = 0; step < rank->plan->steps; step++) {
        add_step(rank, step);
        /* Even a short run has several chunks, so that a cut one keeps some steps. */
        if (rank->events.len >= BATCH || (step % 4 == 3 && step < 1000))
            write_events(rank, encoder, stream);
    }
    sd_append(&rank->events)->kind = SD_EVENT_LAST;
    write_events(rank, encoder, stream);
}

static int write_rank(void *context, size_t index, struct sd_error *err)
{
    const struct plan *plan = context;
    struct rank rank = {plan, (int64_t)index};
    rank.now = EPOCH + draw(plan, rank.index / RANKS_A_HOST, -1, 2 * plan->skew_ns) - plan->skew_ns;
    char *path =
        sd_format("%s/node%zu-%zu.stepdiff", plan->directory, index / RANKS_A_HOST, 1000 + index);
    struct sd_encoder *encoder = sd_encoder_new();
    struct sd_output output;
    int rc = encoder ? sd_output_open(&output, path, err) : sd_fail(err, "out of memory");
    if (rc == 0) {
        write_steps(&rank, encoder, output.stream);
        rc = sd_output_commit(&output, err);
    }
    free(encoder);
    free(path);
    sd_vec_free(&rank.events);
    sd_strings_free(&rank.strings);
    return rc;
}

static bool read_options(struct plan *plan, int argc, char **argv)
{
    const struct {
        const char *name;
        int64_t *value, preset, least;
    } numbers[] = {
        {"ranks", &plan->ranks, 4, 1},
        {"steps", &plan->steps, 12, 1},
        {"first-step", &plan->first_step},
        {"seed", &plan->seed, 1},
        {"kernels", &plan->kernels, 64, 1},
        {"names", &plan->name_count, 16, 1},
        {"layers", &plan->layers, 4, 1},
        {"kernel-ns", &plan->kernel_ns, 20000, 1},
        {"gather-ns", &plan->gather_ns, 50000, 1},
        {"noise-ns", &plan->noise_ns},
        {"jitter-ns", &plan->jitter_ns},
        {"scopes", &plan->scopes},
        {"late-rank", &plan->late_rank, -1},
        {"late-ns", &plan->late_ns, 200000},
        {"skew-ns", &plan->skew_ns},
        {"copy-engine", &plan->copy_engine},
        {"unmarked", &plan->unmarked},
    };
    struct option options[SD_COUNT(numbers) + 1] = {0};
    for (size_t i = 0; i < SD_COUNT(numbers); i++) {
        options[i] = (struct option){numbers[i].name, required_argument, NULL, (int)i};
        *numbers[i].value = numbers[i].preset;
    }
    for (int i; (i = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        char *end = NULL;
        if (i == '?' || (*numbers[i].value = strtoll(optarg, &end, 10)) < numbers[i].least || *end)
            return false;
    }
    plan->directory = argv[optind];
    return optind == argc - 1 && plan->layers <= plan->kernels;
}

int main(int argc, char **argv)
{
    struct plan plan = {0};
    if (!read_options(&plan, argc, argv)) {
        fputs(usage, stderr);
        return 2;
    }
    plan.names = sd_alloc(plan.name_count, sizeof *plan.names);
    for (int i = 0; i < plan.name_count; i++)
        plan.names[i] = sd_format("constructed_kernel_%d", i);
    plan.longest_extra = sd_alloc(plan.steps * plan.layers, sizeof *plan.longest_extra);
    for (int64_t layer = 0; layer < plan.steps * plan.layers; layer++)
        for (int64_t rank = 0; rank < plan.ranks; rank++)
            plan.longest_extra[layer] =
                SD_MAX(plan.longest_extra[layer], extra_ns(&plan, rank, layer));

    struct sd_error err;
    bool failed = sd_make_directory(plan.directory, &err) < 0 ||
                  sd_parallel(plan.ranks, write_rank, &plan, &err) < 0;
    if (failed)
        fprintf(stderr, "generate_run: %s\n", err.message);
    for (int i = 0; i < plan.name_count; i++)
        free(plan.names[i]);
    free(plan.names);
    free(plan.longest_extra);
    return failed;
}
