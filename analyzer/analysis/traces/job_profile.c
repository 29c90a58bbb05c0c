#include "analysis/traces/job_profile.h"

#include <math.h>
#include <stdio.h>

#include "analysis/traces/waiting.h"
#include "model/kernel_name.h"

/* A process often opens GPUs that it never trains on, and leaves a few memsets there. */
static const double LEAST_WORKING_SHARE = 0.01;

static int compare_ranks(const void *left, const void *right)
{
    const RankProfile *a = *(RankProfile *const *)left, *b = *(RankProfile *const *)right;
    if (a->rank != b->rank)
        return (unsigned)a->rank < (unsigned)b->rank ? -1 : 1; /* unknown ones last */
    if (a->order != b->order)
        return a->order < b->order ? -1 : 1;
    return (a->device_id > b->device_id) - (a->device_id < b->device_id);
}

static void number_recordings(JobProfile *job)
{
    for (size_t i = 1; i < job->ranks.count; i++) {
        RankProfile *rank = job->ranks.items[i];
        const RankProfile *previous = job->ranks.items[i - 1];
        if (rank->rank >= 0 && rank->rank == previous->rank)
            rank->recording = previous->recording + (rank->order != previous->order);
        job->ranks_repeat |= rank->recording > 0;
    }
}

static void add_totals(JobProfile *job)
{
    long double first_ns = INFINITY, last_ns = -INFINITY;
    for (size_t i = 0; i < job->ranks.count; i++) {
        const RankProfile *rank = job->ranks.items[i];
        job->busy_ns += rank->whole.busy_ns;
        job->exposed_comm_ns += rank->whole.exposed_comm_ns;
        if (rank->world_size > job->world_size)
            job->world_size = rank->world_size;

        first_ns = fminl(first_ns, (long double)rank->participant.epoch_ns + rank->whole.first_ns);
        last_ns = fmaxl(last_ns, (long double)rank->participant.epoch_ns + rank->whole.last_ns);
    }
    job->span_ns = last_ns > first_ns ? (double)(last_ns - first_ns) : 0;
    if (!job->ranks.count && job->tallies.rows.count)
        job->span_ns = job->busy_ns = job->exposed_comm_ns = NAN;
}

/* Where some ranks have steps, one without any cannot be averaged with them. */
static void choose_working_ranks(JobProfile *job)
{
    double busiest_ns = 0;
    for (size_t i = 0; i < job->ranks.count; i++)
        if (job->ranks.items[i]->whole.busy_ns > busiest_ns) {
            busiest_ns = job->ranks.items[i]->whole.busy_ns;
            job->step_source = job->ranks.items[i]->step_source;
        }
    for (size_t i = 0; i < job->ranks.count; i++) {
        RankProfile *rank = job->ranks.items[i];
        if (rank->whole.busy_ns <= LEAST_WORKING_SHARE * busiest_ns && rank->whole.comm_ns == 0)
            continue;
        job->gpus += rank->recording == 0;
        if ((rank->step_source == STEPS_NONE) == (job->step_source == STEPS_NONE))
            *ARRAY_APPEND(&job->working) = rank;
    }
}

static void average_rank(RankProfile *rank)
{
    for (size_t step = rank->warmup_steps; step < rank->steps.count; step++)
        breakdown_add(&rank->mean, &rank->steps.items[step].spent,
                      1 / (double)steady_step_count(rank));
}

static void time_steps(JobProfile *job)
{
    Doubles lengths = {0};
    job->step_ns = (MeanEstimate){NAN, NAN, NAN};
    for (size_t i = 0; job->step_source != STEPS_NONE && i < job->working.count; i++) {
        const RankProfile *rank = job->working.items[i];
        for (size_t step = rank->warmup_steps; step < rank->steps.count; step++)
            *ARRAY_APPEND(&lengths) = total_time(&rank->steps.items[step].spent);
        /* Ranks keep step with one another, so more of them are no more evidence. */
        if (i == 0)
            job->step_ns = estimate_mean(lengths.items, lengths.count);
        if (i == 0 || steady_step_count(rank) < job->steps)
            job->steps = steady_step_count(rank);
    }
    job->median_step_ns = median_of(lengths.items, lengths.count);
    job->step_ns.mean = mean_of(lengths.items, lengths.count);
    free(lengths.items);
}

static double median_launch_delay(const JobProfile *job)
{
    Doubles delays = {0};
    for (size_t i = 0; i < job->working.count; i++)
        if (isfinite(job->working.items[i]->median_launch_delay_ns))
            *ARRAY_APPEND(&delays) = job->working.items[i]->median_launch_delay_ns;
    double median = median_of(delays.items, delays.count);
    free(delays.items);
    return median;
}

static bool are_unlike(double one, double other)
{
    const double most_ratio = 1.25;
    return fmax(one, other) > most_ratio * fmin(one, other);
}

/* Stated ranks and shared collectives outweigh any difference between steps. */
static bool are_of_separate_jobs(const JobProfile *job, const RankProfile *a, const RankProfile *b)
{
    if (a->world_size > 0 && b->world_size > 0)
        return a->world_size != b->world_size;
    if ((a->rank >= 0 && b->rank >= 0) || (a->participant.is_aligned && b->participant.is_aligned))
        return false;
    return job->steps > 1 && are_unlike(total_time(&a->mean), total_time(&b->mean));
}

static const RankProfile *find_outsider(const JobProfile *job)
{
    for (size_t i = 1; i < job->working.count; i++)
        if (job->working.items[i]->file != job->working.items[0]->file &&
            are_of_separate_jobs(job, job->working.items[0], job->working.items[i]))
            return job->working.items[i];
    return NULL;
}

void job_profile_finish(JobProfile *job)
{
    if (job->ranks.count)
        qsort((void *)job->ranks.items, job->ranks.count, sizeof(RankProfile *), compare_ranks);
    number_recordings(job);
    add_totals(job);
    choose_working_ranks(job);
    double *blame_ns = split_communication(job);
    for (size_t i = 0; i < job->ranks.count; i++)
        average_rank(job->ranks.items[i]);
    for (size_t i = 0; i < job->working.count; i++)
        job->rank_steps += (double)steady_step_count(job->working.items[i]);
    for (size_t i = 0; i < job->working.count; i++) {
        const RankProfile *rank = job->working.items[i];
        breakdown_add(&job->mean, &rank->mean, (double)steady_step_count(rank) / job->rank_steps);
    }
    time_steps(job);
    job->launch_delay_ns = median_launch_delay(job);
    job->straggler = find_straggler(job, blame_ns);
    free(blame_ns);
    job->outsider = find_outsider(job);
    if (job->outsider)
        job->median_step_ns = job->step_ns.mean = NAN;
}

void job_profile_free(JobProfile *job)
{
    for (size_t i = 0; i < job->ranks.count; i++)
        rank_profile_free(job->ranks.items[i]);
    free((void *)job->ranks.items);
    free((void *)job->working.items);
    free(job->collectives.items);
    work_totals_free(&job->work);
    work_totals_free(&job->tallies);
}

void fill_pace_from_profile(Pace *pace, const JobProfile *job)
{
    if (!job->working.count)
        return;
    Facts *facts = &pace->facts;
    facts->gpus = first_known(facts->gpus, as_read(fmax((double)job->gpus, job->world_size)));
    if (!facts->gpu_name && *job->working.items[0]->gpu_name)
        facts->gpu_name = job->working.items[0]->gpu_name;
    if (!(job->median_step_ns > 0) || known(pace->step_time_s) || known(pace->mean_step_s) ||
        known(facts->step_time_s))
        return;
    pace->step_time_s = derived(job->median_step_ns / 1e9);
    pace->mean_step_s = derived(job->step_ns.mean / 1e9);
    pace->relative_error = derived(job->step_ns.standard_error / job->step_ns.mean);
    pace->degrees_of_freedom = job->step_ns.degrees_of_freedom;
}

double strip_start_ns(const JobProfile *job, const RankProfile *rank)
{
    const RankProfile *first = job->working.items[0];
    double start_ns = (double)((long double)(rank->strip.start_ns - first->strip.start_ns) +
                               rank->participant.clock_offset_ns);
    bool overlaps = fabs(start_ns) < (double)(first->strip.end_ns - first->strip.start_ns);
    return overlaps && (rank->participant.is_aligned || rank->order == first->order) ? start_ns : 0;
}

RankName rank_name(const JobProfile *job, const RankProfile *rank)
{
    RankName name;
    const char *slash = strrchr(rank->file, '/');
    if (rank->rank >= 0 && rank->shares_process)
        snprintf(name.text, sizeof name.text, "rank %d GPU %d", rank->rank, rank->device_id);
    else if (rank->rank >= 0)
        snprintf(name.text, sizeof name.text, "rank %d", rank->rank);
    else if (job->processes == 1)
        snprintf(name.text, sizeof name.text, "GPU %d", rank->device_id);
    else if (job->ranks.items[0]->file == (*ARRAY_LAST(&job->ranks))->file && rank->pid >= 0)
        snprintf(name.text, sizeof name.text, "process %lld GPU %d", (long long)rank->pid,
                 rank->device_id);
    else if (rank->shares_process)
        snprintf(name.text, sizeof name.text, "%.44s GPU %d", slash ? slash + 1 : rank->file,
                 rank->device_id);
    else
        snprintf(name.text, sizeof name.text, "%s", slash ? slash + 1 : rank->file);
    return name;
}

double bus_bandwidth_of(const CollectiveTotal *total)
{
    if (total->bytes <= 0 || total->ranks < 2 || total->transfer_ns <= 0)
        return NAN;
    return (double)total->bytes * collective_bus_factor(total->kind, total->ranks) * total->count /
           (total->transfer_ns / 1e9);
}

bool has_unlike_steps(const JobProfile *job)
{
    for (size_t i = 1; i < job->working.count && job->steps > 1; i++) {
        const RankProfile *first = job->working.items[0], *rank = job->working.items[i];
        /* The stages of a pipeline run different kernels, but keep in step through collectives. */
        if (rank->order != first->order &&
            (are_unlike(total_time(&first->mean), total_time(&rank->mean)) ||
             (!job->collectives.count && are_unlike(first->mean.kernels, rank->mean.kernels))))
            return true;
    }
    return false;
}

bool has_unlinked_files(const JobProfile *job)
{
    bool has_several = false;
    for (size_t i = 0; i < job->working.count; i++) {
        const RankProfile *rank = job->working.items[i];
        if (rank->rank >= 0 || rank->whole.comm_ns > 0)
            return false;
        has_several |= rank->file != job->working.items[0]->file;
    }
    return has_several;
}

bool steps_may_be_layers(const JobProfile *job)
{
    enum { LEAST_KERNELS_A_LAYER = 4 };
    if (job->step_source != STEPS_REPEATING || job->mean.kernels < LEAST_KERNELS_A_LAYER)
        return false;
    bool is_pytorch = false;
    for (size_t i = 0; i < job->work.rows.count; i++) {
        const char *name = job->work.rows.items[i].name;
        if (kernel_shows_training(name))
            return false;
        is_pytorch |= kernel_is_pytorch(name);
    }
    return is_pytorch;
}
