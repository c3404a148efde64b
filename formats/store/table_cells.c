#include "formats/store/table_cells.h"

uint32_t sd_label_number(struct sd_labels *labels, struct sd_slice label)
{
    char *folded = sd_slice_dup(label);
    for (char *at = folded; *at; at++)
        *at = sd_lower(*at);
    uint32_t number = sd_intern(&labels->folded, folded);
    free(folded);
    if (number == labels->spellings.len)
        sd_push(&labels->spellings, sd_slice_dup(label));
    return number;
}

const char *sd_label(struct sd_labels *labels, struct sd_slice label)
{
    uint32_t number = sd_label_number(labels, label);
    return labels->spellings.at[number];
}

void sd_labels_free(struct sd_labels *labels)
{
    sd_names_free(&labels->folded);
    sd_strings_free(&labels->spellings);
}

double sd_scale_in_name(const char *column, enum sd_value_role role)
{
    struct sd_meaning meaning = sd_meaning_of(sd_slice_of(column));
    return meaning.role == role && *meaning.unit ? meaning.scale : 0;
}

struct sd_slice sd_last_word_of(const char *column)
{
    size_t end = strlen(column), start;
    while (end > 0 && strchr(" )]", column[end - 1]))
        end--;
    for (start = end; start > 0 && !strchr(" _-./([", column[start - 1]);)
        start--;
    return (struct sd_slice){column + start, end - start};
}

int sd_fail_listing_columns(const struct sd_table *table, const char *problem, struct sd_error *err)
{
    struct sd_text names = {0};
    SD_EACH (name, &table->names)
        sd_text_printf(&names, "%s%s", names.len ? ", " : "", *name);
    sd_error_set(err, "%s; its columns are %s", problem, names.at ? names.at : "");
    free(names.at);
    return -1;
}

static int find_named(const struct sd_table *table, const char *metric, int *column,
                      struct sd_error *err)
{
    *column = sd_table_column(table, metric);
    if (*column >= 0)
        return 0;
    struct sd_suggestion suggestion = {.typed = metric};
    SD_EACH (name, &table->names)
        sd_suggest(&suggestion, *name);
    if (suggestion.best)
        return sd_fail(err, "no column is named '%s'; did you mean '%s'?", metric, suggestion.best);
    return sd_fail_listing_columns(table, "no column has the name given to --metric", err);
}

static int find_duration(const struct sd_table *table, int *column, struct sd_error *err)
{
    const sd_strings *names = &table->names;
    for (size_t i = 0; i < names->len; i++) {
        if (sd_scale_in_name(names->at[i], SD_VALUE_TIME) == 0 ||
            sd_seconds_in(sd_last_word_of(names->at[i])) == 0)
            continue;
        if (*column >= 0)
            return sd_fail(err, "both %s and %s could be the score; choose with --metric",
                           names->at[*column], names->at[i]);
        *column = (int)i;
    }
    return 0;
}

int sd_find_score_column(const struct sd_table *table, const char *metric, int fallback,
                         struct sd_score_column *column, struct sd_error *err)
{
    *column = (struct sd_score_column){.number = -1};
    if ((metric ? find_named(table, metric, &column->number, err)
                : find_duration(table, &column->number, err)) < 0)
        return -1;
    if (column->number < 0)
        column->number = fallback;
    if (column->number >= 0)
        column->seconds = sd_scale_in_name(table->names.at[column->number], SD_VALUE_TIME);
    return 0;
}

int sd_refuse_twin_columns(const struct sd_table *table, int column, struct sd_error *err)
{
    for (size_t i = (size_t)column + 1; column >= 0 && i < table->names.len; i++)
        if (sd_same_name(sd_slice_of(table->names.at[i]), table->names.at[column]))
            return sd_fail(err, "two columns are named '%s'", table->names.at[column]);
    return 0;
}

int sd_check_row_width(const struct sd_table *table, struct sd_error *err)
{
    if (table->width <= table->names.len)
        return 0;
    return sd_fail(err,
                   "line %lld: the row has %zu cells under a header of %zu; a decimal comma needs "
                   "quotes or another separator",
                   (long long)table->line, table->width, table->names.len);
}

int sd_refuse_cell(const struct sd_table *table, int column, const char *problem,
                   struct sd_error *err)
{
    struct sd_slice cell = table->cells.at[column];
    return sd_fail(err, "line %lld: '%.*s' in column %s %s", (long long)table->line,
                   (int)SD_MIN(cell.len, 80), cell.at, table->names.at[column], problem);
}

/* What to multiply a score by, given what follows it in its cell; 0 if that makes no sense. */
static double scale_of(struct sd_score_column *column, struct sd_slice suffix)
{
    if (column->seconds > 0)
        return suffix.len ? sd_seconds_in(suffix) : column->seconds;
    if (!column->suffix)
        column->suffix = sd_slice_dup(suffix);
    return sd_slice_is(suffix, column->suffix);
}

int sd_read_score(const struct sd_table *table, struct sd_score_column *column, const char *advice,
                  struct sd_number *score, struct sd_error *err)
{
    struct sd_slice suffix = {"", 0};
    int found = sd_table_number(table, (size_t)column->number, score, &suffix, err);
    if (found < 0)
        return -1;
    double scale = found ? scale_of(column, suffix) : 0;
    if (found && scale == 0)
        return sd_refuse_cell(table, column->number, "is not in the unit of the column", err);
    if (found && score->value * scale > 0) {
        *score = (struct sd_number){score->value * scale, score->resolution * scale};
        return 0;
    }
    char *problem = sd_format("is %s; %s", found ? "not above 0" : "not a number", advice);
    sd_refuse_cell(table, column->number, problem, err);
    free(problem);
    return -1;
}
