#include "options.h"

#include <ctype.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "backends.h"
#include "cases/own_form.h"
#include "run/fork_server.h"

const char *const command_names[COMMAND_COUNT] = {"test", "bench", "support",  "find",
                                                  "run",  "judge", "backends", "report"};

enum {
    PYTHON_DIAGNOSIS_SECONDS = 10,
    MAX_THREADS = 1024,
    MAX_RANDOM_CASES = 10000000,
    MAX_LANES_BY_DEFAULT = 4
};

enum {
    TIMING = 1 << COMMAND_BENCH | 1 << COMMAND_FIND,
    LISTS = 1 << COMMAND_TEST | 1 << COMMAND_SUPPORT | TIMING,
    DATA = 1 << COMMAND_RUN | 1 << COMMAND_JUDGE,
    WORKERS = LISTS | 1 << COMMAND_RUN,
    REPORTS = LISTS | DATA | 1 << COMMAND_REPORT
};

/* clang-format off */
typedef enum {
    FILE_NAME, DIRECTION, TYPES, BIAS_TYPE, SOURCE_TAG, WEIGHTS_TAG, DESTINATION_TAG, IMAGES, CONV,
    DECONV, BATCH_FILE, BACKEND, GGML, VERSUS, OPS, PATTERN, SUITE, RANDOM, SOLVER, LAYOUT, SUITE_TYPES, POLICY, THREADS,
    JOBS, SECONDS, SEED, SHARD, TIME_LIMIT, DIAGNOSIS_LIMIT, MEMORY_LIMIT, WORKSPACE_LIMIT, PATH_X, PATH_W, PATH_Y,
    PATH_BIAS, PATH_RESIDUAL, PATH_IDS, PATH_SCALE, PATH_GATE, OUTPUT, HTML, EXPECT, WRITE_EXPECT, ASSERTS, VERBOSE, HELP, OPTION_COUNT
} option_id;

static const struct { const char *letter, *name, *value; int commands; const char *help; } table[OPTION_COUNT] = {
    {"-f", "--file", "FILE", LISTS | DATA, "take the cases from a list, log or report; - is standard input"},
    {NULL, "--dir", "DIR", LISTS | DATA, "for benchdnn descriptors: FWD_B, FWD_D, FWD_I, BWD_D, BWD_W, BWD_WB"},
    {NULL, "--dt", "TYPES", LISTS | DATA, "their types: one, or SRC:WEI:DST, of f32, f16, bf16, s8, u8, s32"},
    {NULL, "--bia-dt", "TYPE", LISTS | DATA, "the type of their bias"},
    {NULL, "--stag", "TAG", LISTS | DATA, "the layout of their source: abx, axb, acdb and the like"},
    {NULL, "--wtag", "TAG", LISTS | DATA, "of their weights"},
    {NULL, "--dtag", "TAG", LISTS | DATA, "of their destination"},
    {NULL, "--mb", "N", LISTS | DATA, "replace the batch, in cases of any syntax"},
    {NULL, "--conv", NULL, LISTS | DATA, "descriptors are convolutions (the default)"},
    {NULL, "--deconv", NULL, LISTS | DATA, "descriptors are transposed convolutions"},
    {NULL, "--batch", "FILE", LISTS | DATA, "take the cases from a benchdnn batch file"},
    {"-b", "--backend", "NAME", WORKERS, "cpu (default), cpu:ISA, cuda, vulkan, onednn, cudnn, ggml:DEVICE, plugin:PATH, torch:DEVICE or python:MODULE:FUNCTION"},
    {NULL, "--ggml", "DIR", LISTS | DATA | 1 << COMMAND_BACKENDS | 1 << COMMAND_REPORT, "the folder that holds the ggml libraries"},
    {NULL, "--vs", "NAME", 1 << COMMAND_BENCH, "time this backend too, in turn; repeatable"},
    {"-o", "--op", "OPS", LISTS, "only these ops (CONV_2D,im2col), or a full ggml case string"},
    {"-p", "--params", "REGEX", LISTS, "only the cases that match, in our form or as given"},
    {NULL, "--suite", "NAME", LISTS, "quick (the default with no case) or full"},
    {NULL, "--random", "N", LISTS, "N random cases, drawn from the seed"},
    {NULL, "--solver", "NAME", WORKERS, "a solver, a family, all, or auto for the backend's own choice"},
    {NULL, "--layout", "NAME", LISTS | DATA, "run the cases as nchw, nhwc, one layout class, or all"},
    {NULL, "--types", "LIST", LISTS, "move generated float cases into these types: f32, f16, bf16"},
    {NULL, "--policy", "LIST", LISTS | DATA, "what the arithmetic may do: f16, bf16, tf32, int8, no-transform"},
    {NULL, "--threads", "N", WORKERS, "threads for each kernel (default: every core)"},
    {"-j", "--jobs", "N", LISTS, "worker processes (default 1, or up to 4 for a suite on cpu); timing uses one"},
    {NULL, "--seconds", "S", TIMING, "time spent on each case and backend (default 0.3)"},
    {NULL, "--seed", "N", LISTS, "for the data and the generated cases"},
    {NULL, "--shard", "I/N", LISTS, "run part I of N; I is 1 to N, and 0 is the same as N"},
    {NULL, "--timeout", "S", WORKERS, "seconds for one run (default: 30, and more for large cases)"},
    {NULL, "--diagnosis-time", "S", 1 << COMMAND_TEST, "skip the rest of an op and type once its failures took so long (default: 10 in Python, else none)"},
    {NULL, "--max-memory", "SIZE", LISTS | DATA, "skip cases that need more, such as 2G (default: half of RAM)"},
    {NULL, "--max-workspace", "SIZE", WORKERS, "leave out solvers that need more workspace"},
    {NULL, "--x", "FILE", DATA, "the input: .npy, or else raw bytes"},
    {NULL, "--w", "FILE", DATA, "the weights"},
    {NULL, "--y", "FILE", DATA, "the output"},
    {NULL, "--bias", "FILE", DATA, "the bias, or in backward-weights its gradient"},
    {NULL, "--residual", "FILE", DATA, "the residual"},
    {NULL, "--ids", "FILE", DATA, "the experts of a matmul-id"},
    {NULL, "--scale", "FILE", DATA, "the scales of an 8-bit conv, or the slopes of prelu"},
    {NULL, "--gate", "FILE", DATA, "the factor for each channel of each image of x"},
    {NULL, "--output", "FORMAT", REPORTS, "console (default), jsonl, json, csv, sql or junit"},
    {NULL, "--html", "FILE", REPORTS, "also write one self-contained page"},
    {NULL, "--expect", "FILE", REPORTS, "known failures: only new or mended ones change the status"},
    {NULL, "--write-expect", "FILE", REPORTS, "add this run's findings to a file for --expect, and drop the mended"},
    {NULL, "--asserts", "WHAT", LISTS | 1 << COMMAND_REPORT, "what a backend's failed assertion counts as: crash (default) or declined"},
    {"-v", "--verbose", NULL, REPORTS, "list every case, however many there are"},
    {"-h", "--help", NULL, -1, "show this text"},
};
/* clang-format on */

void describe_options(text *out, command c) {
    for (int i = 0; i < OPTION_COUNT; i++) {
        if (!(table[i].commands >> c & 1)) continue;
        char *spelling = format_string("%s%s%s %s", table[i].letter ? table[i].letter : "  ",
                                       table[i].letter ? ", " : "  ", table[i].name,
                                       table[i].value ? table[i].value : "");
        text_add(out, "  %-24s %s\n", spelling, table[i].help);
        free(spelling);
    }
}

static bool add_word(word_list *list, const char *word) {
    list->items = grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = word;
    return true;
}

static bool add_source(options *o, source s) {
    o->sources = grow(o->sources, o->source_count, sizeof s);
    o->sources[o->source_count++] = s;
    o->names_cases |= s.kind != BENCHDNN_OPTION;
    return true;
}

static bool take_integer(const char *value, int64_t min, int64_t max, int64_t *number,
                         text *error) {
    return (parse_integer(value, number) && *number >= min && *number <= max) ||
           FAIL(error, "'%s' is not a whole number from %" PRId64 " to %" PRId64, value, min, max);
}

static bool take_count(const char *value, int *count, text *error) {
    int64_t number = 0;
    if (!take_integer(value, 1, MAX_THREADS, &number, error)) return false;
    *count = (int)number;
    return true;
}

static bool take_seconds(const char *value, double *seconds, text *error) {
    char *end;
    *seconds = strtod(value, &end);
    return (*seconds > 0 && *seconds < 1e9 && (!*end || !strcmp(end, "s"))) ||
           FAIL(error, "'%s' is not a positive number of seconds", value);
}

static bool take_size(const char *value, double *bytes, text *error) {
    static const char units[] = "KMGT";
    char *end;
    *bytes = strtod(value, &end);
    end += *end == ' ';
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) *bytes = ldexp(*bytes, 10 * (int)(unit - units + 1));
    return (*bytes > 0 && isfinite(*bytes) &&
            index_of(end + (unit != NULL), (const char *[]){"", "B", "iB"}, 3) >= 0) ||
           FAIL(error, "'%s' is not a size above zero, such as 512M or 2G", value);
}

static bool take_shard(const char *value, options *o, text *error) {
    const char *cursor = value;
    return (scan_integer(&cursor, &o->shard) && *cursor++ == '/' &&
            parse_integer(cursor, &o->shards) && o->shards > 0 && o->shard >= 0 &&
            o->shard <= o->shards) ||
           FAIL(error, "'%s' is not I/N with I from 1 to N", value);
}

static bool take_choice(const char *value, const char *const *names, int count, int *choice,
                        text *error) {
    *choice = index_of(value, names, count);
    if (*choice >= 0) return true;
    text_add(error, "'%s' is not one of:", value);
    for (int i = 0; i < count; i++) text_add(error, "%s %s", i ? "," : "", names[i]);
    return false;
}

static bool is_benchdnn_option(int id) { return id >= DIRECTION && id <= DECONV; }

static bool take_option(option_id id, const char *value, options *o, text *error) {
    static const char *const suites[] = {"quick", "full"};
    drive_settings *d = &o->drive;
    int choice;
    if (is_benchdnn_option((int)id))
        return add_source(
            o, (source){BENCHDNN_OPTION, table[id].name + 2, table[id].value ? value : NULL});
    switch (id) {
    case FILE_NAME: return add_source(o, (source){CASE_FILE, NULL, value});
    case BATCH_FILE: return add_source(o, (source){BATCH, "batch", value});
    case OPS: return add_word(&o->ops, value);
    case BACKEND: d->worker.backend = value; break;
    case GGML: d->worker.ggml_folder = o->report.ggml_folder = value; break;
    case VERSUS:
        if (d->peer_count == MAX_PEERS)
            return FAIL(error, "at most %d peers fit in one run", MAX_PEERS);
        d->peers[d->peer_count++] = value;
        break;
    case PATTERN: o->pattern = value; break;
    case SUITE:
        if (!take_choice(value, suites, COUNT_OF(suites), &choice, error)) return false;
        o->suite = suites[choice];
        break;
    case RANDOM: return take_integer(value, 1, MAX_RANDOM_CASES, &o->random_cases, error);
    case SOLVER: d->solver = value; break;
    case LAYOUT: o->layout = value; break;
    case POLICY: return o->has_policy = parse_policy(value, &o->policy, error);
    case THREADS: return o->has_threads = take_count(value, &d->worker.threads, error);
    case JOBS: return take_count(value, &d->lanes, error);
    case SECONDS: return take_seconds(value, &d->seconds, error);
    case SEED: return o->has_seed = take_integer(value, 0, INT64_MAX, &o->seed, error);
    case SHARD: return take_shard(value, o, error);
    case TIME_LIMIT: return take_seconds(value, &d->worker.timeout, error);
    case SUITE_TYPES: return parse_float_types(value, &o->suite_types, error);
    case DIAGNOSIS_LIMIT:
        d->diagnosis_seconds = INFINITY;
        return same_string(value, "none") || take_seconds(value, &d->diagnosis_seconds, error);
    case MEMORY_LIMIT: return take_size(value, &d->worker.max_memory, error);
    case WORKSPACE_LIMIT: return take_size(value, &d->worker.max_workspace, error);
    case OUTPUT:
        if (!take_choice(value, format_names, FORMAT_COUNT, &choice, error)) return false;
        o->report.format = (output_format)choice;
        break;
    case HTML: o->report.html_path = value; break;
    case EXPECT: o->report.expect_path = value; break;
    case WRITE_EXPECT: o->report.write_expect_path = value; break;
    case ASSERTS:
        if (!take_choice(value, (const char *[]){"crash", "declined"}, 2, &choice, error))
            return false;
        d->asserts_decline = o->report.asserts_decline = choice;
        break;
    case VERBOSE: o->report.verbose = true; break;
    case HELP: o->help = true; break;
    default: o->paths[id - PATH_X] = value;
    }
    return true;
}

static void suit_python(options *o) {
    /* A Python kernel is given only operands of one type. */
    if (!o->suite_types.count) o->suite_types = (float_types){{SWB_F32, SWB_F16, SWB_BF16}, 3};
    /* A kernel in the making often fails every case, and each diagnosis takes hundreds of calls. A
     * baseline needs the whole run, though. */
    if (o->drive.diagnosis_seconds == 0 && !o->report.expect_path && !o->report.write_expect_path)
        o->drive.diagnosis_seconds = PYTHON_DIAGNOSIS_SECONDS;
}

static bool settle(options *o, text *error) {
    drive_settings *d = &o->drive;
    d->mode = command_names[o->command];
    d->worker.timing = TIMING >> o->command & 1;
    bool generated = !o->names_cases;
    if (generated && o->source_count)
        return FAIL(error, "--%s applies to the cases that you name, and there is none",
                    o->sources->name);
    const char *backend = d->worker.backend;
    const bool on_cpu = !backend ? !d->worker.ggml_folder
                                 : starts_with(backend, "cpu") || same_string(backend, "torch") ||
                                       same_string(backend, "torch:cpu");
    if (!d->lanes)
        d->lanes = generated && on_cpu ? (int)smaller(os_cores(), MAX_LANES_BY_DEFAULT) : 1;
    if (d->worker.timing) d->lanes = 1;
    if (backend && (is_python_backend(backend) || same_string(backend, "torch"))) suit_python(o);
    if (!o->has_threads) d->worker.threads = os_cores();
    if (d->worker.max_memory == 0) d->worker.max_memory = (double)os_memory_bytes() / 2 / d->lanes;
    const char *folder = d->worker.ggml_folder;
    if (folder && o->command != COMMAND_REPORT && !os_is_folder(folder))
        return FAIL(error, "--ggml: %s is not a folder", folder);
    if (folder && o->command != COMMAND_REPORT) borrow_types_of(&d->worker);
    bool bare_is_ggml = folder && (o->command == COMMAND_TEST || o->command == COMMAND_SUPPORT);
    if (!d->worker.backend) d->worker.backend = bare_is_ggml ? "ggml:CPU" : "cpu";
    for (int i = 0; i <= d->peer_count; i++) {
        const char **name = i ? &d->peers[i - 1] : &d->worker.backend;
        *name = o->backend_names[i] = full_backend_name(*name, folder != NULL, bare_is_ggml, error);
        if (!*name) return false;
    }
    return true;
}

/* What getopt_long returns for a long option begins here, past every letter. */
enum { FIRST_LONG = 256 };

typedef struct {
    char letters[2 * OPTION_COUNT + 3];
    struct option names[OPTION_COUNT + 1];
} getopt_tables;

static getopt_tables make_getopt_tables(void) {
    /* The plus keeps the words in their order, which matters to benchdnn's options. The colon tells
     * a missing value from an unknown option. */
    getopt_tables t = {.letters = "+:"};
    char *next = t.letters + strlen(t.letters);
    for (int i = 0; i < OPTION_COUNT; i++) {
        const int argument = table[i].value ? required_argument : no_argument;
        t.names[i] = (struct option){table[i].name + 2, argument, NULL, FIRST_LONG + i};
        if (!table[i].letter) continue;
        *next++ = table[i].letter[1];
        if (table[i].value) *next++ = ':';
    }
    return t;
}

static int find_letter(int letter) {
    for (int i = 0; i < OPTION_COUNT; i++)
        if (table[i].letter && table[i].letter[1] == letter) return i;
    return -1;
}

/* The option that the word names in full, as in --seed or --seed=3; or -1. */
static int find_name(const char *word) {
    const size_t length = strcspn(word, "=");
    for (int i = 0; i < OPTION_COUNT; i++)
        if (strlen(table[i].name) == length && starts_with(word, table[i].name)) return i;
    return -1;
}

/* A quoted case may begin with a dash, since a benchdnn line begins with its own options. */
static bool is_case(const char *word) {
    if (word[0] != '-' || !word[1]) return true;
    if (!strchr(word, ' ')) return false;
    if (word[1] != '-') return find_letter(word[1]) < 0 || word[2] == ' ';
    const int id = find_name(word);
    return id < 0 || is_benchdnn_option(id) || (id == BATCH_FILE && strstr(word, " --"));
}

/* `found` is what getopt_long returned for the word. An abbreviation is refused, because the next
 * new option could change what it means. */
static bool accept_option(int found, const char *word, options *o, text *error) {
    const bool refused = found == '?' || found == ':';
    const int id = word[1] == '-' ? find_name(word) : find_letter(refused ? optopt : found);
    const char *name = command_names[o->command];
    if (id < 0 || !(table[id].commands >> o->command & 1))
        return FAIL(error, "%s has no option %s%s (see `stridewise %s --help`)", name, word,
                    o->names_cases && id < 0 ? "; put quotes around a case that has spaces" : "",
                    name);
    if (refused || (table[id].value && !*optarg))
        return FAIL(error, table[id].value ? "%s needs a value" : "%s takes no value",
                    table[id].name);
    text reason = {0};
    const bool good = take_option((option_id)id, table[id].value ? optarg : "", o, &reason) ||
                      FAIL(error, "%s: %s", table[id].name, text_string(&reason));
    text_free(&reason);
    return good;
}

bool parse_options(command c, char *const *words, int count, options *o, text *error) {
    *o = (options){.command = c, .shards = 1, .drive = {.seconds = 0.3, .rounds = 3}};
    const getopt_tables tables = make_getopt_tables();
    bool options_ended = false;
    for (optind = 1; optind < count;) {
        const char *word = words[optind];
        if (options_ended || is_case(word)) {
            add_source(o, (source){CASE_TEXT, NULL, word});
            optind++;
            continue;
        }
        const int found = getopt_long(count, words, tables.letters, tables.names, NULL);
        options_ended = found == -1; /* the word was -- */
        if (!options_ended && !accept_option(found, word, o, error)) return false;
    }
    return o->help || settle(o, error);
}

void free_options(options *o) {
    free(o->sources);
    free(o->ops.items);
    for (int i = 0; i <= MAX_PEERS; i++) free(o->backend_names[i]);
}
