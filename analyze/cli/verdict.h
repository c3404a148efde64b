/* What the commands that give a verdict share. */
#ifndef SD_CLI_VERDICT_H
#define SD_CLI_VERDICT_H

#include "analyze/cli/options.h"
#include "analyze/compare/verdict/verdict.h"

extern const struct sd_option sd_criteria_options[]; /* struct sd_criteria */
extern const struct sd_option sd_noise_options[];    /* likewise */
extern const struct sd_option sd_washout_options[];  /* likewise */
extern const struct sd_option sd_gate_options[];     /* unsigned, for sd_verdict_status */

sd_taker sd_take_alpha;   /* double */
sd_taker sd_take_percent; /* double, above 0 and below 100 */

/* The exit status: 1 if the gate fails, or a result is among those of --fail-on; else 0. */
int sd_verdict_status(const struct sd_verdict *verdict, unsigned fail_on);

#endif
