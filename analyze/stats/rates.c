/*
 * If the rates are equal, each event falls on a side in proportion to its exposure, which gives an
 * exact binomial test. Where the runs of a side differ more than chance allows, events come in
 * clusters, and the counts are first divided by the size of a cluster (quasi-Poisson).
 */
#include "analyze/stats/rates.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

/* Beyond this many events, more change nothing but the time that GSL's series take. */
static const double MOST_EVENTS = 1e5;

/* Pearson's, of the side where it is larger; at least 1. */
static double dispersion_of(const sd_event_tallies *tallies, const double rates[SD_ROLES])
{
    double squares[SD_ROLES] = {0}, runs[SD_ROLES] = {0}, dispersion = 1;
    SD_EACH (tally, tallies) {
        double expected = rates[tally->role] * tally->exposure;
        runs[tally->role]++;
        if (expected > 0)
            squares[tally->role] += pow(tally->events - expected, 2) / expected;
    }
    for (int role = 0; role < SD_ROLES; role++)
        if (runs[role] > 1)
            dispersion = fmax(dispersion, squares[role] / (runs[role] - 1));
    return dispersion;
}

/* The chance that a side with `share` of the exposure gets this many of the events, or more. */
static double upper_tail(double events, double other_events, double share)
{
    return events > 0 ? gsl_cdf_beta_P(share, events, other_events + 1) : 1;
}

double sd_rates_p_value(const sd_event_tallies *tallies)
{
    double events[SD_ROLES] = {0}, exposures[SD_ROLES] = {0};
    SD_EACH (tally, tallies) {
        events[tally->role] += tally->events;
        exposures[tally->role] += tally->exposure;
    }
    double rates[SD_ROLES], p_value = 1;
    for (int role = 0; role < SD_ROLES; role++)
        rates[role] = events[role] / exposures[role];
    double cluster = fmax(dispersion_of(tallies, rates),
                          (events[SD_CONTROL] + events[SD_TREATED]) / MOST_EVENTS);
    for (int role = 0; role < SD_ROLES; role++) {
        double share = exposures[role] / (exposures[role] + exposures[!role]);
        double tail = upper_tail(events[role] / cluster, events[!role] / cluster, share);
        p_value = fmin(p_value, 2 * tail);
    }
    return p_value;
}

double sd_missed_rate(double exposure, double alpha)
{
    return -log(alpha) / exposure;
}
