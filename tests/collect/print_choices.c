/* Prints what formats/native/choices.h reads from each recording, as one line of JSON. */
#include <stdio.h>

#include "formats/native/choices.h"

static void print_step(const struct sd_choice *step, const struct sd_rotation *rotation)
{
    const uint16_t *count = step->tally.of;
    printf("{\"turn\": %u, \"round\": %lld, \"arm\": \"%s\", \"place\": %u, \"pure\": %d, "
           "\"changed\": %u, \"unchanged\": %u, \"inapplicable\": %u, \"irregular\": %u, "
           "\"asked\": %u, \"ns\": %lld}",
           step->turn, (long long)step->slot.round, rotation->arms[step->slot.arm].name,
           step->slot.place, step->is_pure, count[SD_TALLY_CHANGED], count[SD_TALLY_UNCHANGED],
           count[SD_TALLY_INAPPLICABLE], count[SD_TALLY_IRREGULAR], count[SD_TALLY_ASKED],
           (long long)(step->end - step->begin));
}

static void print_process(const struct sd_process_choices *process)
{
    printf("{\"version\": %d, \"site\": \"%s\", \"refusals\": [", process->tuner_version,
           process->site_tuner ? process->site_tuner : "");
    SD_EACH (refusal, &process->refusals)
        printf("%s\"%s\"", refusal == process->refusals.at ? "" : ", ", *refusal);
    printf("], \"ranks\": [");
    SD_EACH (rank, &process->ranks) {
        printf("%s[", rank == process->ranks.at ? "" : ", ");
        SD_EACH (step, &rank->steps) {
            printf("%s", step == rank->steps.at ? "" : ", ");
            print_step(step, &process->rotation);
        }
        printf("]");
    }
    puts("]}");
}

int main(int argc, char **argv)
{
    int status = 0;
    for (int i = 1; i < argc && status == 0; i++) {
        struct sd_process_choices process;
        struct sd_error err;
        status = sd_choices_read(argv[i], &process, &err) < 0;
        if (status)
            fprintf(stderr, "%s\n", err.message);
        else
            print_process(&process);
        sd_choices_free(&process);
    }
    return status;
}
