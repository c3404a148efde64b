#include "analyze/run/digest/slurm.h"

static int64_t number_in(const char *variable, int64_t otherwise)
{
    const char *text = getenv(variable);
    if (!text || !*text)
        return otherwise;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return *end || number < 0 || number > INT32_MAX ? -1 : number;
}

static struct sd_shard place_in_step(void)
{
    /* A batch script is one process, though its variables count all the tasks of the job. */
    bool is_script = sd_same(getenv("ENVIRONMENT"), "BATCH");
    int64_t tasks = number_in("SLURM_STEP_NUM_TASKS", is_script ? 1 : number_in("SLURM_NTASKS", 1));
    if (tasks == 1 || !getenv("SLURM_PROCID"))
        return (struct sd_shard){0, 1};
    return (struct sd_shard){number_in("SLURM_PROCID", -1), tasks};
}

static struct sd_shard place_in_array(void)
{
    int64_t count = number_in("SLURM_ARRAY_TASK_COUNT", 1);
    if (count == 1)
        return (struct sd_shard){0, 1};
    int64_t first = number_in("SLURM_ARRAY_TASK_MIN", 0);
    int64_t stride = number_in("SLURM_ARRAY_TASK_STEP", 1);
    int64_t last = first + (count - 1) * stride;
    int64_t id = number_in("SLURM_ARRAY_TASK_ID", -1);
    bool is_even = stride > 0 && id >= first && number_in("SLURM_ARRAY_TASK_MAX", last) == last;
    return (struct sd_shard){is_even ? (id - first) / stride : -1, count};
}

static bool is_valid(struct sd_shard shard)
{
    return shard.index >= 0 && shard.index < shard.count;
}

int sd_shard_of_slurm_task(struct sd_shard *shard, struct sd_error *err)
{
    struct sd_shard step = place_in_step(), array = place_in_array();
    if (!is_valid(step) || !is_valid(array) || step.count * array.count > UINT32_MAX)
        return sd_fail(err, "Slurm's variables do not number the tasks evenly; give --shard I/N");
    *shard = (struct sd_shard){array.index * step.count + step.index, array.count * step.count};
    return 0;
}
