#include "formats/model/profile.h"

const char *sd_part_name(enum sd_part part)
{
    static const char *const names[SD_PARTS] = {"compute", "exposed_comm", "copies", "idle"};
    return names[part];
}

struct sd_step_totals sd_empty_totals(uint32_t step)
{
    struct sd_step_totals totals = {step, SD_UNKNOWN, SD_UNKNOWN};
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        totals.peak_bytes[figure] = SD_UNKNOWN;
    return totals;
}

struct sd_profile *sd_profiles_add(sd_profiles *profiles, struct sd_steps *steps)
{
    struct sd_profile *profile = sd_append(profiles);
    profile->steps = steps ? steps : sd_alloc(1, sizeof *steps);
    profile->steps->users++;
    profile->calls.columns = SD_CALL_COLUMNS;
    profile->samples.columns = SD_SAMPLE_COLUMNS;
    profile->sketches.columns = SD_SKETCH_COLUMNS;
    return profile;
}

struct sd_rows *sd_profile_table(struct sd_profile *profile, const struct sd_breakdown *breakdown)
{
    SD_EACH (table, &profile->tables)
        if (table->breakdown == breakdown)
            return &table->rows;
    sd_push(&profile->tables,
            (struct sd_breakdown_table){breakdown, {sd_table_columns(breakdown)}});
    return &sd_last(&profile->tables)->rows;
}

void sd_profile_flush(struct sd_profile *profile)
{
    sd_rows_flush(&profile->calls);
    sd_rows_flush(&profile->samples);
    sd_rows_flush(&profile->sketches);
    SD_EACH (table, &profile->tables)
        sd_rows_flush(&table->rows);
}

bool sd_profile_has_work(const struct sd_profile *profile)
{
    SD_EACH (totals, &profile->totals)
        if (totals->first_start != SD_UNKNOWN)
            return true;
    return false;
}

static void rename_rows(struct sd_rows *rows, const uint32_t *numbers)
{
    struct sd_rows renamed = {rows->columns};
    SD_EACH_ROW (cursor, rows) {
        int64_t row[SD_MOST_COLUMNS];
        memcpy(row, cursor.row, sizeof row);
        row[SD_TABLE_NAME] = numbers[row[SD_TABLE_NAME]];
        sd_rows_add(&renamed, row);
    }
    sd_rows_free(rows);
    sd_rows_flush(&renamed);
    *rows = renamed;
}

static uint32_t renamed(uint32_t name, const uint32_t *numbers)
{
    return name == SD_NO_NAME ? name : numbers[name];
}

void sd_profile_rename(struct sd_profile *profile, const uint32_t *numbers)
{
    SD_EACH (table, &profile->tables)
        rename_rows(&table->rows, numbers);
    SD_EACH (shape, &profile->shapes) {
        shape->communicator = renamed(shape->communicator, numbers);
        shape->algorithm = renamed(shape->algorithm, numbers);
        shape->protocol = renamed(shape->protocol, numbers);
    }
}

void sd_profiles_free(sd_profiles *profiles)
{
    SD_EACH (profile, profiles) {
        free(profile->identity.process);
        free(profile->host);
        if (--profile->steps->users == 0) {
            free(profile->steps->at);
            free(profile->steps);
        }
        sd_vec_free(&profile->totals);
        sd_vec_free(&profile->buckets);
        sd_vec_free(&profile->activities);
        sd_vec_free(&profile->shapes);
        sd_rows_free(&profile->calls);
        sd_rows_free(&profile->samples);
        sd_rows_free(&profile->sketches);
        SD_EACH (table, &profile->tables)
            sd_rows_free(&table->rows);
        sd_vec_free(&profile->tables);
        sd_vec_free(&profile->live);
    }
    sd_vec_free(profiles);
}
