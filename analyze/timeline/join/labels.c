#include "analyze/timeline/join/labels.h"

#include "formats/model/lookup.h"

struct labelling {
    struct sd_source *source;
    struct sd_batch *batch;
    sd_ranges nested[SD_KEYS];
    sd_ranges backward; /* the operators of the backward pass that have a sequence number */
    struct sd_names sequences;
    SD_VEC(const struct sd_scope *) forward; /* the operator that each sequence number is from */
};

static bool is_wanted(const struct sd_batch *batch, enum sd_key key)
{
    return batch->keys >> key & 1;
}

/* Operators that make no node of the autograd graph pass their number on, so the last has it. */
static void note_forward(struct labelling *labelling, const struct sd_scope *scope)
{
    uint32_t key[] = {scope->process, scope->sequence};
    uint32_t number = sd_names_add(&labelling->sequences, key, sizeof key);
    if (number == labelling->forward.len)
        sd_push(&labelling->forward, scope);
    else if (scope->begin > labelling->forward.at[number]->begin)
        labelling->forward.at[number] = scope;
}

static void index_scopes(struct labelling *labelling)
{
    const sd_scopes *scopes = &labelling->batch->scopes;
    SD_EACH (scope, scopes) {
        if (scope->kind < SD_KEYS && is_wanted(labelling->batch, scope->kind))
            sd_index_scope(labelling->batch, scope, &labelling->nested[scope->kind]);
        if (scope->phase != SD_NO_PHASE && is_wanted(labelling->batch, SD_BY_PHASE))
            sd_index_scope(labelling->batch, scope, &labelling->nested[SD_BY_PHASE]);
        if (scope->sequence && scope->phase == SD_PHASE_BACKWARD)
            sd_index_scope(labelling->batch, scope, &labelling->backward);
        else if (scope->sequence)
            note_forward(labelling, scope);
    }
    for (enum sd_key key = 0; key < SD_KEYS; key++)
        sd_ranges_nest(&labelling->nested[key]);
    sd_ranges_nest(&labelling->backward);
}

/* Backward work belongs to the module in which its forward operator ran. */
static const struct sd_scope *forward_module(const struct labelling *labelling, uint32_t thread,
                                             int64_t time)
{
    const sd_scopes *scopes = &labelling->batch->scopes;
    const struct sd_scope *node = sd_scope_at(scopes, &labelling->backward, thread, time);
    if (!node)
        return NULL;
    uint32_t key[] = {node->process, node->sequence};
    uint32_t number = sd_names_find(&labelling->sequences, key, sizeof key);
    const struct sd_scope *op = number == SD_NO_NAME ? NULL : labelling->forward.at[number];
    return op ? sd_scope_at(scopes, &labelling->nested[SD_BY_MODULE], op->thread, op->begin) : NULL;
}

static uint32_t label_of(struct labelling *labelling, enum sd_key key, uint32_t thread,
                         int64_t time)
{
    const struct sd_scope *scope =
        sd_scope_at(&labelling->batch->scopes, &labelling->nested[key], thread, time);
    if (!scope && key == SD_BY_MODULE)
        scope = forward_module(labelling, thread, time);
    if (scope && key == SD_BY_PHASE)
        return sd_intern(&labelling->source->names, sd_phase_name(scope->phase));
    return scope ? scope->name : SD_NO_NAME;
}

static int by_place_of_mark(const void *key, const void *element)
{
    const struct sd_step_mark *mark = key;
    int64_t time = *(const int64_t *)element;
    return mark->end <= time ? -1 : mark->begin > time;
}

/* Work outside the steps is in no step, unless the trace marks none. */
static bool step_key(const struct labelling *labelling, const struct sd_work *work, uint32_t *key)
{
    const struct sd_track *tracks = labelling->source->tracks.at;
    key[0] = work->track;
    key[1] = work->step;
    return work->step != SD_NO_STEP || !tracks[tracks[work->track].steps_holder].steps.len;
}

/* A step's backward pass may lie in another batch than its forward pass. */
static bool holds_backward_pass(const struct labelling *labelling, const struct sd_work *work)
{
    const struct sd_track *tracks = labelling->source->tracks.at;
    const sd_times *times = &labelling->batch->backward_passes;
    if (work->step == SD_NO_STEP)
        return times->len > 0;
    struct sd_step_mark mark = tracks[tracks[work->track].steps_holder].steps.at[work->step - 1];
    return times->len && bsearch(&mark, times->at, times->len, sizeof *times->at, by_place_of_mark);
}

/* The rest of a step that has a backward pass is its forward pass. */
static void label_forward(struct labelling *labelling)
{
    const struct sd_batch *batch = labelling->batch;
    struct sd_names *names = &labelling->source->names, training = {0};
    uint32_t backward = sd_intern(names, sd_phase_name(SD_PHASE_BACKWARD)), key[2];
    uint32_t forward = sd_intern(names, sd_phase_name(SD_PHASE_FORWARD));
    for (size_t i = 0; i < batch->work.len; i++)
        if (batch->origins.at[i].labels[SD_BY_PHASE] == backward &&
            step_key(labelling, &batch->work.at[i], key))
            sd_names_add(&training, key, sizeof key);
    for (size_t i = 0; i < batch->work.len; i++) {
        struct sd_origin *origin = &batch->origins.at[i];
        if (origin->labels[SD_BY_PHASE] == SD_NO_NAME && origin->thread != SD_NO_THREAD &&
            !origin->hides_phase && step_key(labelling, &batch->work.at[i], key) &&
            (holds_backward_pass(labelling, &batch->work.at[i]) ||
             sd_names_find(&training, key, sizeof key) != SD_NO_NAME))
            origin->labels[SD_BY_PHASE] = forward;
    }
    sd_names_free(&training);
}

void sd_label_work(struct sd_source *source, struct sd_batch *batch)
{
    if (!batch->keys || !batch->origins.len)
        return;
    struct labelling labelling = {source, batch};
    index_scopes(&labelling);
    for (size_t i = 0; i < batch->work.len; i++) {
        struct sd_origin *origin = &batch->origins.at[i];
        for (enum sd_key key = 0; key < SD_KEYS && origin->thread != SD_NO_THREAD; key++)
            if (is_wanted(batch, key) && origin->labels[key] == SD_NO_NAME)
                origin->labels[key] = label_of(&labelling, key, origin->thread,
                                               batch->work.at[i].launched - origin->doubt_ns);
    }
    if (is_wanted(batch, SD_BY_PHASE))
        label_forward(&labelling);
    for (enum sd_key key = 0; key < SD_KEYS; key++)
        sd_vec_free(&labelling.nested[key]);
    sd_vec_free(&labelling.backward);
    sd_names_free(&labelling.sequences);
    sd_vec_free(&labelling.forward);
}
