/*
 * fairseq, in its three log formats, which name the same fields:
 *
 *     simple and tqdm   epoch 001:  100 / 1101 loss=9.4, wps=12722.7, ..., num_updates=100, wall=31
 *     their summaries   epoch 001 | loss 9.419 | wps 12722.7 | ... | num_updates 1101 | wall 311
 *     json              {"epoch": 1, "loss": "9.276", ...}, with "train_loss" in summaries
 */
#include <stdio.h>

#include "base/number.h"
#include "base/text.h"
#include "formats/logs/fields.h"
#include "formats/logs/launch.h"

enum { LONGEST_KEY = 96 };

typedef enum { RECORD_NONE, RECORD_INTERVAL, RECORD_EPOCH, RECORD_VALIDATION } RecordKind;

typedef struct {
    RecordKind kind;
    const char *text; /* from the epoch's number on */
    Bytes key_prefix; /* in JSON summaries, the subset's name */
    bool is_json;
} Record;

typedef struct {
    Launch launch;
    double epoch_began_s;
} State;

static Record classify(const char *text)
{
    const char *json = text_after(text, "{\"epoch\": ");
    const char *suffix = json ? strstr(json, "_num_updates\"") : NULL;
    const char *quote = suffix ? memrchr(json, '"', (size_t)(suffix - json)) : NULL;
    if (quote)
        return (Record){starts_with(quote, "\"train_num") ? RECORD_EPOCH : RECORD_VALIDATION,
                        json,
                        {quote + 1, (size_t)(suffix - quote)},
                        true};
    if (json)
        return (Record){contains(json, "\"update\"") || contains(json, "\"num_updates\"")
                            ? RECORD_INTERVAL
                            : RECORD_NONE,
                        json,
                        {""},
                        true};
    const char *epoch = text_after(text, "epoch "),
               *rest = epoch ? epoch + strspn(epoch, "0123456789") : NULL;
    if (!epoch || rest - epoch < 3 || (*rest != ':' && !starts_with(rest, " |")))
        return (Record){RECORD_NONE};
    return (Record){*rest == ':'                 ? RECORD_INTERVAL
                    : contains(rest, "valid on") ? RECORD_VALIDATION
                                                 : RECORD_EPOCH,
                    epoch,
                    {""}};
}

static double value(const Record *record, const char *name)
{
    char key[LONGEST_KEY];
    snprintf(key, sizeof key, "%.*s%s", (int)record->key_prefix.length, record->key_prefix.data,
             name);
    return field_metric(record->text, key);
}

/* `ups` has two decimals at best, so a step is timed from the words. */
static Point read_point(const Record *record, const Line *line)
{
    Point point = point_new((Place){0});
    point.step = value(record, "num_updates");
    point.wall_s = line_wall_s(line);
    point.elapsed_s = if_positive(value(record, "wall"));
    point.loss = value(record, "loss");
    point.ppl = value(record, "ppl");
    point.learning_rate = value(record, "lr");
    point.gradient_norm = value(record, "gnorm");
    point.tokens_per_s = if_positive(value(record, "wps"));
    point.step_time_s = if_positive(value(record, "wpb") / point.tokens_per_s);
    if (isnan(point.step_time_s))
        point.step_time_s = if_positive(1 / value(record, "ups"));
    point.samples_per_s = if_positive(value(record, "bsz") / point.step_time_s);
    const char *position = text_after(record->text, ":");
    double batch = 0, batches = 0;
    if (record->kind == RECORD_EPOCH)
        point.epoch = number_at(record->text);
    else if (record->is_json)
        point.epoch = field_number(record->text, "\"update\"");
    else if (position && scan_position(&position, &batch, &batches))
        point.epoch =
            number_at(record->text) - 1 + (*position == '%' ? batch / 100 : batch / batches);
    return point;
}

/* Epochs' summaries stand in for points only until a record of an interval turns up. */
static void add_interval(Launch *launch, const Line *line, Point *point)
{
    Run *run = &launch->current.run;
    if (!launch_add_point(launch, line, point))
        return;
    /* Before 0.10 there is an `oom` field, and every figure is a mean since the epoch began. */
    if (field_value(line->text, "oom"))
        run->traits |= TRAIT_RATES_ARE_SMOOTHED;
    if (!(run->traits & TRAIT_POINTS_ARE_EPOCHS))
        return;
    run->traits &= ~(unsigned)TRAIT_POINTS_ARE_EPOCHS;
    run->points.items[0] = *ARRAY_LAST(&run->points);
    run->points.count = 1;
    for (size_t i = 0; i < run->events.count; i++)
        run->events.items[i].points_before = 0;
}

static void add_epoch(State *state, const Line *line, Point *point)
{
    Launch *launch = &state->launch;
    Run *run = &launch_active(launch)->run;
    const Event *validation = launch_recent_event(launch, EVENT_EVALUATION);
    double eval_s = validation ? validation->duration_s : (double)NAN;
    if (!run->points.count || run->traits & TRAIT_POINTS_ARE_EPOCHS) {
        run = &launch->current.run;
        if (!launch_add_point(launch, line, point))
            return;
        run->traits |= TRAIT_POINTS_ARE_EPOCHS;
    }
    if (point->step == run->last_step || !reading_count_record(launch->reading))
        return;
    double steps = if_positive(point->step - (run->epochs.count   ? run->last_step
                                              : point->epoch == 1 ? 0
                                                                  : (double)NAN));
    Epoch *epoch = run_add_epoch(run, reading_place(launch->reading, line));
    epoch->steps = steps;
    epoch->duration_s =
        state->epoch_began_s > 0 ? if_positive(point->wall_s - state->epoch_began_s) : (double)NAN;
    epoch->eval_s = isnan(epoch->duration_s) ? (double)NAN : eval_s;
    run->facts.steps_per_epoch = first_known(derived(steps), run->facts.steps_per_epoch);
    run->last_step = point->step;
    state->epoch_began_s = 0;
}

static void add_validation(Launch *launch, const Line *line, const Point *point)
{
    Draft *draft = launch_active(launch);
    Event *event = launch_event(launch, line, EVENT_EVALUATION, NAN);
    if (!event || !isnan(event->loss))
        return;
    event->step = is_count(point->step) ? point->step : (double)NAN;
    event->loss = point->loss;
    event->ppl = point->ppl;
    event->duration_s = if_positive(point->wall_s - draft->evaluating_since_s);
    draft->evaluating_since_s = NAN;
}

static void read_other_line(State *state, const Line *line)
{
    double epoch = field_number(line->text, "begin training epoch");
    if (is_count(epoch)) {
        state->epoch_began_s = line_wall_s(line);
        launch_event(&state->launch, line, EVENT_PASS, epoch);
    }
}

static LineVerdict read_line(Launch *launch, const Line *line)
{
    Record record = classify(line->text);
    if (!record.kind) {
        read_other_line((State *)launch, line);
        return LINE_NOT_MINE;
    }
    /* A bar shows no figures until the first interval has passed, nor during validation. */
    if (contains(record.text, "%|") &&
        (record.kind != RECORD_INTERVAL || !contains(record.text, "loss=")))
        return LINE_TAKEN;
    Point point = read_point(&record, line);
    if (record.kind == RECORD_VALIDATION) {
        add_validation(launch, line, &point);
        return LINE_TAKEN;
    }
    /* Only a bracket shows that an unended line is whole; the clock, which comes last, may be cut.
     */
    if (line->is_cut && !strchr("]}", line->text[line->length - 1])) {
        point.step = isnan(point.learning_rate) ? (double)NAN : point.step;
        point.elapsed_s = point.gradient_norm = NAN;
        point.learning_rate = field_value(record.text, "gnorm") ? point.learning_rate : (double)NAN;
    }
    if (point.step == 0)
        return LINE_TAKEN;
    if (!is_count(point.step) || isnan(point.loss))
        return LINE_DAMAGED;
    if (record.kind == RECORD_EPOCH)
        add_epoch((State *)launch, line, &point);
    else
        add_interval(launch, line, &point);
    return LINE_TAKEN;
}

static void close_launch(Draft *draft)
{
    Run *run = &draft->run;
    if (run->last_step < ARRAY_LAST(&run->points)->step)
        run->last_step = NAN;
}

static const Note notes[] = {
    {"num. model params", NOTE_LAUNCH},
    {"num. model params", NOTE_PARAMS},
    {"num. shared model params", NOTE_LAUNCH},
    {"num. shared model params", NOTE_PARAMS},
    {"training on", NOTE_GPUS},
    {"GB ; name", NOTE_GPU_NAME},
    {"'fp16':", NOTE_PRECISION_FLAG},
    {"'bf16':", NOTE_PRECISION_FLAG},
    {"fp16=", NOTE_PRECISION_FLAG},
    {"bf16=", NOTE_PRECISION_FLAG},
    {"max_update", NOTE_PLANNED_STEPS},
    {"warmup_updates", NOTE_WARMUP_STEPS},
    {"Loaded checkpoint", NOTE_RESUME, " @ "},
    {"loaded checkpoint", NOTE_RESUME, " @ "},
    {"begin validation on", NOTE_EVALUATING},
    {"Preparing to save checkpoint", NOTE_SAVING, " @ "},
    {"Saved checkpoint", NOTE_SAVED, " @ "},
    {"saved checkpoint", NOTE_SAVED, " @ "},
    {0},
};

static const Dialect dialect = {
    .rate_meaning = "fairseq's wps counts target words over all GPUs, and its time includes any "
                    "validation since the last line.",
    .loss_kind = "fairseq's loss, in bits",
    .read_line = read_line,
    .notes = notes,
    .close = close_launch,
};

static bool recognises(const Line *line)
{
    if (!contains(line->text, "num_updates"))
        return false;
    Record record = classify(line->text);
    return record.kind && !isnan(value(&record, "ups")) && !isnan(value(&record, "loss"));
}

DEFINE_LAUNCH_FORMAT(fairseq_format, "fairseq", "fairseq, as simple, json or tqdm", State);
