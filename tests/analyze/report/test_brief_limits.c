/* A brief of any size of document and any number of warning codes. */
#include "analyze/report/brief.h"
#include "tests/unit.h"

static void fill(struct sd_document *document, sd_warnings *warnings, int codes, int words)
{
    for (int answer = 0; answer < 5; answer++) {
        sd_answer(document, SD_TONE_PLAIN, "answer-%d: %0*d", answer, words, 0);
        for (int word = 0; word < words; word++)
            sd_say_more(document, "%0*d", 1 + word * 37 % 60, 0);
    }
    struct sd_grid *grid = sd_add_grid(document, "name|>value");
    sd_set_importance(document, SD_IMPORTANT);
    for (int field = 0; field < 2 * words; field++)
        sd_putf(grid, "%0*d", words, field);
    for (int code = 0; code < codes; code++) {
        char *name = sd_format("code-%d-end", code);
        sd_warn(warnings, name, "%s %0*d", name, words, 0);
        free(name);
    }
}

static void check(int codes, int words, bool is_markdown)
{
    sd_warnings warnings = {0};
    struct sd_document document = {.warnings = &warnings};
    struct sd_text text = {0};
    fill(&document, &warnings, codes, words);
    sd_make_brief(&document, is_markdown);
    if (is_markdown)
        sd_render_markdown(&document, &text);
    else
        sd_render_text(&document, false, &text);
    int lines = 0;
    for (size_t i = 0; i < text.len; i++)
        lines += text.at[i] == '\n';
    assert_in_range(lines, 5, 15);
    assert_non_null(strstr(text.at, "answer-4"));
    SD_EACH (warning, &warnings)
        assert_non_null(strstr(text.at, warning->code));
    free(text.at);
    sd_document_free(&document);
    sd_warnings_free(&warnings);
}

static void test_every_code_is_within_15_lines(void **state)
{
    (void)state;
    static const int codes[] = {0, 1, 7, 16, 60, 300}, words[] = {1, 20, 100};
    for (size_t i = 0; i < SD_COUNT(codes); i++) {
        for (size_t j = 0; j < SD_COUNT(words); j++) {
            check(codes[i], words[j], false);
            check(codes[i], words[j], true);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_every_code_is_within_15_lines)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
