#include "formats/native/choices.h"

#include "formats/base/text.h"
#include "formats/native/recording.h"

static int by_source_thread_and_turn(const void *a, const void *b)
{
    const struct sd_step_event *x = a, *y = b;
    if (x->source != y->source)
        return SD_ORDER(x->source, y->source);
    if (x->thread != y->thread)
        return SD_ORDER(x->thread, y->thread);
    return x->tally.turns != y->tally.turns ? SD_ORDER(x->tally.turns, y->tally.turns)
                                            : SD_ORDER(x->begin, y->begin);
}

/* Only the best kind of step mark counts, as in every other use of a recording. */
static void add_steps(struct sd_recording *recording, struct sd_process_choices *choices)
{
    sd_sort(&recording->steps, by_source_thread_and_turn);
    SD_EACH (step, &recording->steps) {
        if (step->source != recording->steps.at->source)
            break;
        if (!step->tally.turns)
            continue;
        choices->steps_are_counted = step->source >= SD__PB__STEP__SOURCE__COUNTED_JOB;
        if (!choices->ranks.len || sd_last(&choices->ranks)->thread != step->thread)
            sd_append(&choices->ranks)->thread = step->thread;
        uint32_t turn = step->tally.turns - 1;
        sd_push(&sd_last(&choices->ranks)->steps,
                (struct sd_choice){turn, sd_slot_of(&choices->rotation, turn), step->number,
                                   step->begin, step->end, !step->tally.of[SD_TALLY_STRAY],
                                   step->tally});
    }
}

/* A killed process loses about its last second. One that hung went on sampling the GPU. */
static bool has_last_step(const struct sd_recording *recording)
{
    const int64_t longest_loss_ns = 2000000000;
    int64_t last_end = 0;
    SD_EACH (step, &recording->steps)
        last_end = SD_MAX(last_end, step->end);
    return recording->is_whole || (recording->samples.len > 0 &&
                                   sd_last(&recording->samples)->time - longest_loss_ns > last_end);
}

static int add_facts(const sd_facts *facts, struct sd_process_choices *choices,
                     struct sd_error *err)
{
    SD_EACH (fact, facts)
        if (sd_starts_with(fact->name, SD_NATIVE_NOT_SWITCHED))
            sd_push(&choices->refusals, sd_strdup(fact->value));
    const char *version = sd_fact(facts, SD_NATIVE_TUNER_VERSION);
    const char *site_tuner = sd_fact(facts, SD_NATIVE_SITE_TUNER);
    const char *rotation = sd_fact(facts, SD_NATIVE_ROTATION);
    choices->tuner_version = version ? (int)strtol(version, NULL, 10) : 0;
    choices->site_tuner = site_tuner ? sd_strdup(site_tuner) : NULL;
    const char *fault = rotation ? sd_rotation_parse(&choices->rotation, rotation) : NULL;
    choices->has_rotation = rotation && !fault;
    return fault ? sd_fail(err, "the recorded arms cannot be read: %s", fault) : 0;
}

int sd_choices_read(const char *path, struct sd_process_choices *choices, struct sd_error *err)
{
    *choices = (struct sd_process_choices){0};
    struct sd_names names = {0};
    struct sd_recording recording = {path, &names};
    int rc = sd_recording_first_pass(&recording, err);
    if (rc == 0)
        rc = add_facts(&recording.facts, choices, err);
    if (choices->has_rotation)
        add_steps(&recording, choices);
    choices->has_last_step = has_last_step(&recording);
    sd_recording_free(&recording);
    sd_names_free(&names);
    return rc < 0 ? sd_fail_within(err, "%s", path) : 0;
}

void sd_choices_free(struct sd_process_choices *choices)
{
    SD_EACH (rank, &choices->ranks)
        sd_vec_free(&rank->steps);
    sd_vec_free(&choices->ranks);
    sd_strings_free(&choices->refusals);
    free(choices->site_tuner);
}
