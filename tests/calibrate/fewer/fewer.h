#ifndef SD_TESTS_CALIBRATE_FEWER_H
#define SD_TESTS_CALIBRATE_FEWER_H

#include "tests/calibrate/design.h"

/* The standard deviation between runs, in percent. */
#define NOISE 0.6

/* These note a rate that misses its goal by more than the simulation's own error. */
void expect_at_least(const char *name, int count, int experiments, double goal);
void expect_at_most(const char *name, int count, int experiments, double limit);

/* Each prints a table. */
void calibrate_screens(int experiments);
void calibrate_histories(int experiments);
/* Prints a row for real scores of one job, in random orders. */
void calibrate_real_history(int experiments, const sd_reals *scores);

#endif
