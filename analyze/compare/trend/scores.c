#include "analyze/compare/trend/scores.h"

#include <math.h>

struct sd_run_costs sd_cost_runs(const struct sd_measurements *all)
{
    struct sd_run_costs result = {
        .costs = {sd_alloc(all->runs.len + 1, sizeof(double)), all->runs.len, all->runs.len + 1}};
    size_t *counts = sd_alloc(all->runs.len + 1, sizeof *counts);
    SD_EACH (metric, &all->metrics) {
        if (metric->use != SD_USE_TESTED || metric->is_count ||
            2 * metric->measurements.len <= all->usable.len)
            continue;
        double sign = metric->better == SD_HIGHER_IS_BETTER ? -1 : 1;
        if (result.metrics++ == 0) {
            result.first = metric;
            result.sign = sign;
        }
        SD_EACH (measurement, &metric->measurements) {
            result.costs.at[measurement->run] += sign * log(measurement->value);
            counts[measurement->run]++;
        }
    }
    for (size_t run = 0; run < result.costs.len; run++)
        result.costs.at[run] = result.metrics && counts[run] == result.metrics
                                   ? result.costs.at[run] / (double)result.metrics
                                   : NAN;
    free(counts);
    return result;
}
