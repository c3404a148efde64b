/*
 * Pairs the edges of a recording's scopes, and gives each batch the scopes that it may need. A
 * scope is kept until the launches and the idle gaps of all later batches lie after its end.
 */
#include "formats/native/scopes.h"

#include "formats/base/words.h"
#include "formats/wire/range_names.h"

enum {
    /* A job that never ends its ranges loses the oldest. */
    MOST_OPEN = 1024,
    MOST_DROPS_SEARCHED = 64,
};

/* Threads race, so correlation ids are in the order of time only to within this. */
static const int64_t LAUNCH_SLACK_NS = 10000000;
/* A GPU that idles this long while the process's others work no longer holds scopes in memory. */
static const int64_t LONGEST_LAG_NS = INT64_C(10000000000);

static void add(struct sd_scope_stream *stream, const struct sd_scope_event *event,
                struct sd_slice name, struct sd_scope scope)
{
    const struct sd_recording *recording = stream->recording;
    scope.begin = event->time;
    scope.end = event->time + event->duration;
    scope.thread = event->thread;
    scope.sequence = event->sequence;
    scope.name = sd_names_add(recording->names, name.at, name.len);
    bool leads =
        sd_names_find(&stream->leaders, &event->thread, sizeof event->thread) != SD_NO_NAME;
    scope.holds_up_process = leads || event->kind == SD__PB__SCOPE__KIND__GC;
    if (!event->id) {
        sd_push(&stream->ended, scope);
        return;
    }
    if (stream->open.len == MOST_OPEN)
        sd_drop_first(&stream->open, 1);
    sd_push(&stream->open, (struct sd_open_scope){scope, event->id});
}

/* Adds a scope whose name alone says what it shows, unless nothing that was asked for needs it. */
static void add_named(struct sd_scope_stream *stream, const struct sd_scope_event *event,
                      enum sd_key kind, struct sd_slice name)
{
    if (name.len && sd_scope_is_wanted(stream->keys, kind, name))
        add(stream, event, name,
            (struct sd_scope){
                .kind = kind, .cause = sd_cause_of(kind, name), .phase = sd_phase_of(kind, name)});
}

/* A title is `Thunk:#name=STACK,hlo_op=OP,...#`. The stack may be missing, and may hold commas. */
static struct sd_slice split_title(const char *title, struct sd_slice *stack)
{
    struct sd_slice rest = sd_slice_of(title);
    sd_take(&rest, SD_HLO_TITLE);
    const char *op = strstr(rest.at, "hlo_op=");
    *stack = (struct sd_slice){rest.at, 0};
    if (!op)
        return *stack;
    if (sd_take(&rest, "name=") && op > rest.at)
        *stack = (struct sd_slice){rest.at, (size_t)(op - 1 - rest.at)};
    op += strlen("hlo_op=");
    return (struct sd_slice){op, strcspn(op, ",#")};
}

/* A fusion across phases has only the name of the jitted function, which gives it no phase. */
static enum sd_phase phase_of_stack(const struct sd_recording *recording, struct sd_slice stack)
{
    enum sd_phase phase = sd_phase_of_name_stack(stack);
    bool is_forward =
        phase == SD_NO_PHASE && recording->has_backward_hlo && sd_slice_find(stack, "/");
    return is_forward ? SD_PHASE_FORWARD : phase;
}

static struct sd_slice module_of_stack(struct sd_scope_stream *stream, struct sd_slice stack)
{
    stream->scratch.len = 0;
    sd_module_of_name_stack(stack, &stream->scratch);
    return (struct sd_slice){stream->scratch.at, stream->scratch.len};
}

static void add_instruction(struct sd_scope_stream *stream, const struct sd_scope_event *event)
{
    struct sd_slice stack, op = split_title(event->name, &stack);
    if (!op.len || !sd_scope_is_wanted(stream->keys, SD_BY_OP, op))
        return;
    add(stream, event, op,
        (struct sd_scope){.kind = SD_BY_OP,
                          .cause = SD_CAUSE_HOST,
                          .phase = phase_of_stack(stream->recording, stack)});
    add_named(stream, event, SD_BY_MODULE, module_of_stack(stream, stack));
}

/* The origin of all work of one shape, less its thread. A node of XLA's graphs brings its labels.
 */
static struct sd_origin origin_of_shape(struct sd_scope_stream *stream, const char *title)
{
    struct sd_names *names = stream->recording->names;
    struct sd_origin origin = sd_unknown_origin();
    origin.hides_phase = stream->recording->has_hlo;
    struct sd_slice stack, op = split_title(title, &stack);
    if (!op.len || !stream->keys)
        return origin;
    origin.labels[SD_BY_OP] = sd_names_add(names, op.at, op.len);
    enum sd_phase phase = phase_of_stack(stream->recording, stack);
    if (phase != SD_NO_PHASE)
        origin.labels[SD_BY_PHASE] = sd_intern(names, sd_phase_name(phase));
    struct sd_slice module = module_of_stack(stream, stack);
    if (module.len)
        origin.labels[SD_BY_MODULE] = sd_names_add(names, module.at, module.len);
    return origin;
}

/* What the kinds mean that the collector itself gives a scope. */
static const struct {
    enum sd_cause cause;
    enum sd_phase phase;
} meanings[] = {
    [SD__PB__SCOPE__KIND__INPUT] = {SD_CAUSE_INPUT, SD_PHASE_INPUT},
    [SD__PB__SCOPE__KIND__BACKWARD] = {SD_CAUSE_HOST, SD_PHASE_BACKWARD},
    [SD__PB__SCOPE__KIND__OPTIMIZER] = {SD_CAUSE_HOST, SD_PHASE_OPTIMIZER},
    [SD__PB__SCOPE__KIND__GC] = {SD_CAUSE_GC},
    [SD__PB__SCOPE__KIND__COMPILE] = {SD_CAUSE_COMPILE},
    [SD__PB__SCOPE__KIND__CHECKPOINT] = {SD_CAUSE_CHECKPOINT},
    [SD__PB__SCOPE__KIND__SYNC] = {SD_CAUSE_SYNC},
    [SD__PB__SCOPE__KIND__ALLOCATOR] = {SD_CAUSE_ALLOCATOR},
};

static void begin_scope(struct sd_scope_stream *stream, const struct sd_scope_event *event)
{
    struct sd_slice name = sd_slice_of(event->name);
    if (event->kind == SD__PB__SCOPE__KIND__RANGE) {
        add_named(stream, event, SD_BY_RANGE, name);
    } else if (event->kind == SD__PB__SCOPE__KIND__OPERATOR) {
        add_named(stream, event, sd_names_operator(name) ? SD_BY_OP : SD_BY_RANGE, name);
    } else if (event->kind == SD__PB__SCOPE__KIND__MODULE) {
        stream->scratch.len = 0;
        sd_fold_numbers(name, &stream->scratch);
        add_named(stream, event, SD_BY_MODULE,
                  (struct sd_slice){stream->scratch.at, stream->scratch.len});
    } else if (event->kind == SD__PB__SCOPE__KIND__HLO) {
        add_instruction(stream, event);
    } else if ((unsigned)event->kind < SD_COUNT(meanings)) {
        add(stream, event, name,
            (struct sd_scope){.kind = SD_KEYS,
                              .cause = meanings[event->kind].cause,
                              .phase = meanings[event->kind].phase});
    }
}

/* An HLO instruction is two scopes with one id. */
static void end_scope(struct sd_scope_stream *stream, const struct sd_scope_event *event)
{
    for (size_t i = stream->open.len; i-- > 0;) {
        struct sd_open_scope *open = &stream->open.at[i];
        if (open->id != event->id)
            continue;
        open->scope.end = SD_MAX(open->scope.begin, event->time);
        sd_push(&stream->ended, open->scope);
        memmove(open, open + 1, (--stream->open.len - i) * sizeof *open);
        if (!i || open[-1].id != event->id)
            return;
    }
}

/* Where records were dropped, the end of a scope may have been among them. */
static int64_t end_of_open(const struct sd_recording *recording, int64_t begin)
{
    int64_t latest = SD_LATEST_TIME;
    for (size_t i = 0; i < SD_MIN(recording->gaps.len, MOST_DROPS_SEARCHED); i++) {
        const struct sd_gap_event *gap = &recording->gaps.at[i];
        if (gap->cause == SD__PB__GAP__CAUSE__DROPPED && gap->end >= begin)
            latest = SD_MIN(latest, gap->begin);
    }
    return SD_MAX(begin, latest);
}

static void add_leader(struct sd_scope_stream *stream, uint32_t thread)
{
    sd_names_add(&stream->leaders, &thread, sizeof thread);
    for (size_t lane = 0; sd_names_count(&stream->leaders) == 1 && lane < stream->lanes; lane++)
        stream->threads[lane] = thread;
}

/* The thread that marks a rank's steps drives its work. Without marks, the first with a scope does.
 */
static void find_threads(struct sd_scope_stream *stream, const struct sd_source *source)
{
    const struct sd_recording *recording = stream->recording;
    bool has_rank_threads = false;
    SD_EACH (track, &source->tracks)
        has_rank_threads |= track->steps_holder != source->tracks.at->steps_holder;
    if (!recording->steps.len)
        add_leader(stream, recording->first_scope_thread);
    SD_EACH (step, &recording->steps) {
        if (step->source != recording->steps.at->source)
            break;
        uint32_t lane = sd_lane_of_thread(recording, step->thread);
        if (!has_rank_threads)
            add_leader(stream, step->thread);
        else if (lane != SD_NO_LANE)
            stream->threads[lane] = step->thread;
    }
}

void sd_scope_stream_open(struct sd_scope_stream *stream, struct sd_recording *recording,
                          const struct sd_source *source)
{
    *stream = (struct sd_scope_stream){recording, source->sink ? source->sink->keys : 0,
                                       source->tracks.len};
    stream->reached = sd_alloc(stream->lanes, sizeof *stream->reached);
    stream->threads = sd_alloc(stream->lanes, sizeof *stream->threads);
    find_threads(stream, source);
    SD_EACH (shape, &recording->shapes)
        sd_push(&stream->origins, origin_of_shape(stream, shape->hlo));
}

void sd_note_scopes(struct sd_recording *recording, const struct sd_backlog *backlog)
{
    SD_EACH (event, &backlog->scopes) {
        if (!recording->first_scope_thread && event->kind != SD__PB__SCOPE__KIND__GC)
            recording->first_scope_thread = event->thread;
        if (event->kind == SD__PB__SCOPE__KIND__BACKWARD)
            sd_push(&recording->backward_passes, event->time);
    }
}

void sd_note_titles(struct sd_recording *recording)
{
    SD_EACH (string, &recording->strings) {
        if (!sd_starts_with(string->text, SD_HLO_TITLE))
            continue;
        recording->has_hlo = true;
        recording->has_backward_hlo |=
            sd_phase_of_name_stack(sd_slice_of(string->text)) == SD_PHASE_BACKWARD;
    }
}

void sd_scope_stream_fill(struct sd_scope_stream *stream, const struct sd_backlog *backlog,
                          struct sd_batch *batch)
{
    SD_EACH (event, &backlog->scopes) {
        if (event->kind == SD__PB__SCOPE__KIND__END)
            end_scope(stream, event);
        else
            begin_scope(stream, event);
    }
    batch->scopes.len = 0;
    SD_EACH (scope, &stream->ended)
        sd_push(&batch->scopes, *scope);
    SD_EACH (open, &stream->open) {
        open->scope.end = end_of_open(stream->recording, open->scope.begin);
        sd_push(&batch->scopes, open->scope);
        sd_last(&batch->scopes)->is_repeated = batch->watermark != INT64_MAX;
    }
    batch->scopes_since = stream->since;
}

/* Returns a time before which no launch and no idle gap of a later batch begins. */
static int64_t find_horizon(struct sd_scope_stream *stream, const struct sd_batch *batch)
{
    for (size_t i = 0; i < batch->work.len; i++) {
        const struct sd_work *work = &batch->work.at[i];
        int64_t *reached = &stream->reached[work->track];
        if (!*reached || work->start < batch->watermark)
            *reached = SD_MAX(*reached, SD_MIN(work->start, batch->watermark));
        stream->latest_launch =
            SD_MAX(stream->latest_launch, work->launched - batch->origins.at[i].doubt_ns);
    }
    int64_t least = INT64_MAX, most = 0;
    for (size_t lane = 0; lane < stream->lanes; lane++) {
        least = stream->reached[lane] ? SD_MIN(least, stream->reached[lane]) : least;
        most = SD_MAX(most, stream->reached[lane]);
    }
    int64_t horizon =
        SD_MIN(SD_MAX(least, most - LONGEST_LAG_NS), stream->latest_launch - LAUNCH_SLACK_NS);
    /* Backward work takes the module of its forward operator, which may lie a whole step back. */
    struct sd_interval detailed = stream->recording->detailed;
    return horizon > detailed.begin && horizon < detailed.end ? detailed.begin : horizon;
}

void sd_scope_stream_advance(struct sd_scope_stream *stream, const struct sd_batch *batch)
{
    stream->since = SD_MAX(stream->since, find_horizon(stream, batch));
    size_t kept = 0;
    SD_EACH (scope, &stream->ended) {
        scope->is_repeated = true;
        if (scope->end > stream->since)
            stream->ended.at[kept++] = *scope;
    }
    stream->ended.len = kept;
    stream->recording->kept_scopes = kept + stream->open.len;
}

void sd_scope_stream_free(struct sd_scope_stream *stream)
{
    sd_vec_free(&stream->open);
    sd_vec_free(&stream->ended);
    sd_vec_free(&stream->origins);
    sd_names_free(&stream->leaders);
    free(stream->reached);
    free(stream->threads);
    free(stream->scratch.at);
}
