#include "formats/wire/kept_settings.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

/* Each list ends with NULL. A name that ends in an underscore stands for all that start so. */
static const char *const kept_names[] = {"NCCL_",
                                         "CUDA_",
                                         "CUBLAS_",
                                         "CUBLASLT_",
                                         "CUDNN_",
                                         "NVSHMEM_",
                                         "NVTE_",
                                         "XLA_",
                                         "JAX_",
                                         "TF_GPU_",
                                         "TORCH_",
                                         "PYTORCH_",
                                         "TORCHINDUCTOR_",
                                         "TORCHDYNAMO_",
                                         "UCX_",
                                         "FI_",
                                         "NVIDIA_TF32_OVERRIDE",
                                         "OMP_NUM_THREADS",
                                         NULL};

/* These mark a name wherever they stand in it. */
static const char *const secret_fragments[] = {
    "secret",    "password",   "passwd",    "passphrase",  "credential",    "apikey",
    "accesskey", "privatekey", "authtoken", "accesstoken", "authorization", NULL};

/* These must be whole words. */
static const char *const secret_words[] = {"key",       "keys", "auth", "pass",   "pwd", "cookie",
                                           "signature", "sig",  "dsn",  "bearer", NULL};

/* "tokens" usually counts text, as in --max-tokens. After one of these it names secrets. */
static const char *const token_kinds[] = {"api", "access", "hf", "hub", "refresh", NULL};

/* How the tokens of GitHub, GitLab, Hugging Face, OpenAI, Slack, AWS, Google, W&B and JWT begin. */
static const char *const token_prefixes[] = {
    "ghp_",  "gho_", "ghs_", "github_pat_", "glpat-", "hf_",       "sk-", "xoxb-",
    "xoxp-", "AKIA", "ASIA", "AIza",        "nvapi-", "wandb_v1_", "eyJ", NULL};

enum {
    SHORTEST_TOKEN_BODY = 16
};

static bool is_listed(const char *name, size_t length)
{
    for (const char *const *kept = kept_names; *kept; kept++) {
        size_t n = strlen(*kept);
        bool is_prefix = (*kept)[n - 1] == '_';
        if ((is_prefix ? length > n : length == n) && !strncmp(name, *kept, n))
            return true;
    }
    return false;
}

static size_t word_length(const char *text)
{
    size_t n = 0;
    while (isalnum((unsigned char)text[n]))
        n++;
    return n;
}

/* A capital after a small letter or a digit begins a new word, as in apiToken. */
static size_t subword_length(const char *word, size_t length)
{
    size_t n = 1;
    while (n < length && !(isupper((unsigned char)word[n]) && !isupper((unsigned char)word[n - 1])))
        n++;
    return n;
}

static bool ends_in(const char *word, size_t length, const char *ending)
{
    size_t n = strlen(ending);
    return length >= n && !strncasecmp(word + length - n, ending, n);
}

static bool is_one_of(const char *word, size_t length, const char *const *list)
{
    for (; *list; list++)
        if (strlen(*list) == length && !strncasecmp(word, *list, length))
            return true;
    return false;
}

static bool holds_fragment(const char *word, size_t length)
{
    for (const char *const *fragment = secret_fragments; *fragment; fragment++)
        for (size_t at = 0, n = strlen(*fragment); at + n <= length; at++)
            if (!strncasecmp(word + at, *fragment, n))
                return true;
    return false;
}

/* Reads the words of a name, one run of letters and digits at a time. */
struct name {
    bool is_secret;
    bool follows_token_kind;
};

static void add_to_name(struct name *name, const char *run, size_t length)
{
    name->is_secret |= holds_fragment(run, length);
    for (size_t n; length; run += n, length -= n) {
        n = subword_length(run, length);
        size_t letters = n;
        while (letters && isdigit((unsigned char)run[letters - 1]))
            letters--;
        /* One letter before "key" makes an InfiniBand term, as in NCCL_IB_PKEY. */
        name->is_secret |= is_one_of(run, letters, secret_words) ||
                           ends_in(run, letters, "token") ||
                           (ends_in(run, letters, "key") && letters > strlen("pkey")) ||
                           (name->follows_token_kind && ends_in(run, letters, "tokens"));
        name->follows_token_kind = is_one_of(run, n, token_kinds);
    }
}

static bool starts_token(const char *text)
{
    for (const char *const *prefix = token_prefixes; *prefix; prefix++) {
        size_t n = strlen(*prefix);
        if (strncmp(text, *prefix, n) != 0)
            continue;
        /* Some tokens name their kind first, as in sk-proj-... */
        for (int part = 0; part < 3; part++) {
            size_t body = word_length(text + n);
            if (body >= SHORTEST_TOKEN_BODY)
                return true;
            if (text[n + body] != '-')
                break;
            n += body + 1;
        }
    }
    return false;
}

/* Whether "://" is followed by a login. A password may hold a slash, but a user's name cannot. */
static bool starts_login(const char *text)
{
    if (strncmp(text, "://", 3) != 0)
        return false;
    const char *end = text + 3 + strcspn(text + 3, ":@/ ");
    return *end == '@' || (*end == ':' && end[strcspn(end, "@ ")] == '@');
}

static bool is_name_character(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

/* Whether what follows a name gives it a value, in a shell, in JSON, YAML or Python. */
static bool gives_value(const char *text, bool is_option)
{
    char next = text[strspn(text, " \t]")];
    return (is_option && isspace((unsigned char)*text)) || (next && strchr("=:\"'\\", next));
}

/*
 * Finds tokens, logins, and secret names that are given a value, anywhere in the text: it may be a
 * list of flags, or a whole script after `sh -c`.
 */
static bool holds_secret(const char *text)
{
    struct name name = {0};
    bool is_option = *text == '-';
    for (const char *at = text; *at;) {
        size_t n = word_length(at);
        if (n) {
            if (starts_token(at))
                return true;
            add_to_name(&name, at, n);
            at += n;
            continue;
        }
        if (starts_login(at) || (name.is_secret && gives_value(at, is_option)))
            return true;
        if (!is_name_character(*at)) {
            name = (struct name){0};
            is_option = at[1] == '-';
        }
        at++;
    }
    return false;
}

/* An option, or a key such as wandb.api_key, whose value is the next argument. */
static bool names_secret(const char *argument)
{
    struct name name = {0};
    for (const char *at = argument; *at;) {
        size_t n = word_length(at);
        if (!n && !is_name_character(*at) && !strchr("+:", *at))
            return false;
        /* Of a key only the last part counts, so that a script named auth.py is none. */
        if (*at == '.' && *argument != '-')
            name = (struct name){0};
        add_to_name(&name, at, n);
        at += n ? n : 1;
    }
    return name.is_secret;
}

/* A secret may begin with a dash, so only what looks like the name of a long option is spared. */
static bool is_long_option(const char *argument)
{
    size_t n = strspn(argument, "abcdefghijklmnopqrstuvwxyz0123456789-_.");
    return !strncmp(argument, "--", 2) && (!argument[n] || argument[n] == '=');
}

bool sd_setting_is_kept(const char *entry)
{
    const char *equals = strchr(entry, '=');
    return equals && is_listed(entry, (size_t)(equals - entry)) && !holds_secret(entry);
}

bool sd_argument_is_secret(const char *previous, const char *argument)
{
    return holds_secret(argument) ||
           (previous && names_secret(previous) && !is_long_option(argument));
}
