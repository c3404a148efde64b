#include "analyze/compare/diff/work.h"

#include <assert.h>
#include <math.h>

/* One run's contribution to its side's mean per rank and step. */
struct addend {
    const struct sd_summary *run;
    bool is_new;
    double weight;
};

struct comparison {
    struct sd_diff *diff;
    SD_VEC(struct addend) addends;
};

int64_t sd_whole_ns(double ns)
{
    return isnan(ns) ? 0 : llround(fmax(fmin(ns, 0x1p61), -0x1p61));
}

static double *side_of(struct sd_pair *pair, const struct addend *addend)
{
    return addend->is_new ? &pair->new : &pair->base;
}

static void add(struct sd_pair *pair, const struct addend *addend, int64_t total)
{
    *side_of(pair, addend) += total == SD_UNKNOWN ? NAN : (double)total * addend->weight;
}

static void list_addends(struct comparison *comparison, struct sd_side side, bool is_new)
{
    size_t first = comparison->addends.len;
    for (size_t i = 0; i < side.count; i++) {
        const struct sd_gpu_totals *gpu = &side.runs[i]->gpu;
        if (!gpu->ranks)
            continue;
        sd_push(&comparison->addends, (struct addend){side.runs[i], is_new});
        comparison->diff->per_step &= gpu->steps > 0;
        comparison->diff->incomplete |= gpu->incomplete;
    }
    for (size_t i = first; i < comparison->addends.len; i++)
        comparison->addends.at[i].weight = 1 / (double)(comparison->addends.len - first);
}

/*
 * A shorter trace has fewer gaps to a step, so traces of unequal lengths are brought to one gap a
 * step. If one has a single step, its gap is unknown, and the gaps of all are left out.
 */
static double common_gaps_a_step(const struct comparison *comparison)
{
    const struct sd_gpu_totals *first = &comparison->addends.at->run->gpu;
    bool are_alike = true, all_have_gaps = true;
    SD_EACH (addend, &comparison->addends) {
        const struct sd_gpu_totals *gpu = &addend->run->gpu;
        are_alike &= (double)gpu->step_gaps * (double)first->rank_steps ==
                     (double)first->step_gaps * (double)gpu->rank_steps;
        all_have_gaps &= gpu->step_gaps > 0;
    }
    return are_alike || !comparison->diff->per_step ? NAN : (double)all_have_gaps;
}

/* Rounds the running sum rather than each part, so that the parts add up to the span. */
static void compare_parts(const struct comparison *comparison)
{
    struct sd_diff *diff = comparison->diff;
    for (int part = 0; part < SD_PARTS; part++) {
        struct sd_part_change *change = &diff->parts[part];
        SD_EACH (addend, &comparison->addends) {
            const struct sd_gpu_totals *gpu = &addend->run->gpu;
            double ns = part == SD_PART_IDLE ? sd_idle_ns(gpu, diff->gaps_a_step)
                                             : (double)gpu->part_ns[part];
            *side_of(&change->ns, addend) += ns * addend->weight;
            *side_of(&diff->span.ns, addend) += ns * addend->weight;
        }
        int64_t so_far = sd_whole_ns(diff->span.ns.new - diff->span.ns.base);
        change->delta_ns = so_far - diff->span.delta_ns;
        diff->span.delta_ns = so_far;
    }
}

static void add_method(char **methods, const struct sd_collective *calls)
{
    if (!calls->algorithm && !calls->protocol)
        return;
    char *method = sd_format("%s/%s", calls->algorithm ? calls->algorithm : "?",
                             calls->protocol ? calls->protocol : "?");
    char *known = *methods;
    if (!known || sd_same(known, method))
        *methods = sd_strdup(method);
    else
        *methods = sd_strdup("mixed");
    free(known);
    free(method);
}

/* `bus_bandwidth` is weighted by time until `finish_change` divides it. */
static void add_calls(struct sd_collective_change *change, const struct addend *addend,
                      const struct sd_collective *calls)
{
    change->op = calls->op;
    change->call_bytes = calls->call_bytes;
    change->group_size = calls->group_size;
    add_method(addend->is_new ? &change->new_method : &change->base_method, calls);
    add(&change->calls, addend, calls->calls);
    add(&change->copy_engine_calls, addend, calls->path_calls[SD_PATH_COPY_ENGINE]);
    add(&change->time_ns, addend, calls->time_ns);
    add(&change->wait_ns, addend, calls->wait_ns);
    add(&change->ctas, addend, calls->ctas);
    add(&change->cta_ns, addend, calls->cta_ns);
    *side_of(&change->bus_bandwidth, addend) +=
        calls->bus_bandwidth * (double)calls->time_ns * addend->weight;
}

static void finish_change(struct sd_collective_change *change)
{
    struct sd_pair *bandwidth = &change->bus_bandwidth;
    bandwidth->base = change->time_ns.base > 0 ? bandwidth->base / change->time_ns.base : NAN;
    bandwidth->new = change->time_ns.new > 0 ? bandwidth->new / change->time_ns.new : NAN;
    change->time_change_pct = sd_change_pct(change->time_ns);
    if (change->calls.base > 0 && change->calls.new > 0)
        change->path_changed = fabs(change->copy_engine_calls.new / change->calls.new -
                                    change->copy_engine_calls.base / change->calls.base) > 1e-6;
}

static int calls_by_change(const void *left, const void *right)
{
    const struct sd_collective_change *a = left, *b = right;
    int order =
        SD_ORDER(fabs(b->time_ns.new - b->time_ns.base), fabs(a->time_ns.new - a->time_ns.base));
    if (!order)
        order = SD_ORDER(a->op, b->op);
    return order ? order : SD_ORDER(b->call_bytes, a->call_bytes);
}

static void compare_collectives(const struct comparison *comparison)
{
    struct sd_collective_change by_op[SD_OPS] = {0};
    SD_EACH (addend, &comparison->addends)
        SD_EACH (calls, &addend->run->collectives)
            add_calls(&by_op[calls->op], addend, calls);
    for (int op = 0; op < SD_OPS; op++) {
        finish_change(&by_op[op]);
        if (by_op[op].calls.base > 0 || by_op[op].calls.new > 0)
            sd_push(&comparison->diff->collectives, by_op[op]);
    }
}

static void compare_call_groups(const struct comparison *comparison)
{
    struct sd_diff *diff = comparison->diff;
    struct sd_names keys = {0};
    SD_EACH (addend, &comparison->addends) {
        SD_EACH (calls, &addend->run->call_groups) {
            int64_t key[] = {calls->op, calls->call_bytes, calls->group_size};
            uint32_t place = sd_names_add(&keys, key, sizeof key);
            if (place == diff->call_groups.len)
                sd_append(&diff->call_groups);
            add_calls(&diff->call_groups.at[place], addend, calls);
        }
    }
    sd_names_free(&keys);
    SD_EACH (change, &diff->call_groups)
        finish_change(change);
    sd_sort(&diff->call_groups, calls_by_change);
}

static int totals_by_change(const void *left, const void *right)
{
    const struct sd_total_change *a = left, *b = right;
    int order = SD_ORDER(llabs(b->delta_ns), llabs(a->delta_ns));
    return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

static void add_totals(struct sd_breakdown_change *change, struct sd_names *names,
                       const struct addend *addend, double gaps_a_step)
{
    const struct sd_totals *totals = sd_totals_of(addend->run, change->breakdown);
    SD_EACH (total, &totals->rows) {
        uint32_t place = sd_intern(names, total->name ? total->name : "");
        if (place == change->rows.len)
            sd_push(&change->rows, (struct sd_total_change){total->name, total->short_name});
        for (size_t i = 0; i < change->breakdown->measure_count; i++) {
            bool is_idle = change->breakdown->charge && i == SD_MEASURE_IDLE;
            *side_of(&change->rows.at[place].measures[i], addend) +=
                addend->weight * (is_idle ? sd_row_idle_ns(&addend->run->gpu, total, gaps_a_step)
                                          : (double)total->measures[i]);
        }
    }
}

static int64_t delta_of(struct sd_pair ns)
{
    return sd_whole_ns(ns.new - ns.base);
}

/* Gives the rounding error to the largest change, so that the rows add up exactly. */
static void round_idle(struct sd_breakdown_change *change, int64_t whole)
{
    struct sd_total_change *largest = NULL;
    SD_EACH (row, &change->rows) {
        row->idle_delta_ns = delta_of(row->measures[SD_MEASURE_IDLE]);
        sd_add(&whole, -row->idle_delta_ns);
        if (!largest || llabs(row->idle_delta_ns) > llabs(largest->idle_delta_ns))
            largest = row;
    }
    if (largest && llabs(whole) <= (int64_t)change->rows.len + 1)
        largest->idle_delta_ns += whole;
}

static void compare_breakdown(const struct comparison *comparison,
                              const struct sd_breakdown *breakdown)
{
    struct sd_diff *diff = comparison->diff;
    SD_EACH (addend, &comparison->addends)
        if (!sd_totals_of(addend->run, breakdown))
            return;
    struct sd_breakdown_change change = {breakdown};
    struct sd_names names = {0};
    SD_EACH (addend, &comparison->addends)
        add_totals(&change, &names, addend, diff->gaps_a_step);
    sd_names_free(&names);
    if (breakdown->charge)
        round_idle(&change, diff->parts[SD_PART_IDLE].delta_ns);
    SD_EACH (row, &change.rows)
        row->delta_ns = delta_of(row->measures[SD_MEASURE_TIME]) + row->idle_delta_ns;
    sd_sort(&change.rows, totals_by_change);
    sd_push(&diff->breakdowns, change);
}

void sd_diff_work(struct sd_side base, struct sd_side new, struct sd_diff *diff)
{
    struct comparison comparison = {diff};
    diff->has_gpu = diff->per_step = true;
    list_addends(&comparison, base, false);
    list_addends(&comparison, new, true);
    assert(comparison.addends.at);
    bool some_have_steps = false;
    SD_EACH (addend, &comparison.addends) {
        const struct sd_gpu_totals *gpu = &addend->run->gpu;
        addend->weight /= (double)(diff->per_step ? gpu->rank_steps : gpu->ranks);
        some_have_steps |= gpu->steps > 0;
    }
    if (some_have_steps && !diff->per_step)
        sd_warn(&diff->warnings, SD_WARN_STEPS_ON_ONE_SIDE,
                "not every trace marks steps, so GPU figures are of whole traces, whatever their "
                "lengths");
    diff->gaps_a_step = common_gaps_a_step(&comparison);
    compare_parts(&comparison);
    compare_collectives(&comparison);
    compare_call_groups(&comparison);
    SD_EACH (totals, &comparison.addends.at->run->breakdowns)
        compare_breakdown(&comparison, totals->breakdown);
    sd_vec_free(&comparison.addends);
}
