/* The second pass: collects what went on around each of the slowest operations. */
#include "analyze/why/why.h"
#include "format/model/names.h"

/* Bios and waits that are kept for all suspects together, and neighbours of each. */
#define KEPT_LIMIT 200000
#define NEIGHBOUR_LIMIT 4096

/* Less than this does not make a flush slow. */
#define FILLS_CACHE (4 * MIB)

/* A commit announces its end a little after it has woken those who wait. */
#define AFTERMATH (100 * NS_PER_MS)

static void mark_stack(struct suspect *suspect, const struct trace_info *info, uint64_t number)
{
	for (size_t i = 0; i < info->devices.count; i++) {
		if (!device_is_or_holds(&info->devices.at[i], number) ||
		    *vec_slot(&suspect->shares_device, i))
			continue;
		suspect->shares_device.at[i] = true;
		vec_for_each(lower, &info->devices.at[i].lower)
			mark_stack(suspect, info, *lower);
	}
}

static struct neighbour_key key_of(const struct io *io)
{
	return (struct neighbour_key){ io->owner.task->comm, owner_cgroup(io->owner),
				       owner_path(io->owner), task_process(io->owner.task),
				       io->device };
}

static struct neighbour *count_io(struct dict *neighbours, const struct io *io)
{
	struct neighbour_key key = key_of(io);

	neighbours->value_size = sizeof(struct neighbour);
	if (neighbours->entries.count >= NEIGHBOUR_LIMIT &&
	    !dict_find(neighbours, &key, sizeof(key)))
		return NULL;

	struct neighbour *neighbour = dict_slot(neighbours, &key, sizeof(key));
	neighbour->key = key;
	neighbour->ios++;
	neighbour->bytes += io->bytes;
	neighbour->bytes_written += io->class == CLASS_WRITE ? io->bytes : 0;
	neighbour->is_inferred |= owner_is_inferred(io->owner);
	return neighbour;
}

void why_add_neighbour(struct suspect *suspect, const struct io *io)
{
	struct span span = span_within(io->first_seen, io->complete, suspect->span);

	/* The layer below has the same I/O again. */
	if (io->has_children || !span_length(span))
		return;

	struct neighbour *neighbour = count_io(&suspect->neighbours, io);
	suspect->has_gaps |= !neighbour;
	if (!neighbour)
		return;
	neighbour->is_self = neighbour->key.pid == task_process(suspect->task);
	neighbour->load += io_load(io, suspect->span);
	spans_add(&neighbour->busy, span.start, span.end, 1);
}

static bool may_keep(struct why *why, struct suspect *suspect)
{
	if (why->kept == KEPT_LIMIT) {
		suspect->has_gaps = true;
		return false;
	}
	why->kept++;
	return true;
}

static bool may_be_own(const struct suspect *suspect, const struct io *io)
{
	const struct origin *file = suspect->call.origin;

	if (!suspect->call.kind)
		return io->initiator->tid == suspect->io.initiator->tid;
	return io->initiator->tid == suspect->task->tid ||
	       (file && io->owner.origin && io->owner.origin->inode == file->inode);
}

static void gather_io(void *context, const struct io *io)
{
	struct why *why = context;

	if (io->class == CLASS_WRITE && io->has_request)
		count_io(vec_slot(&why->unflushed, io->device), io);
	vec_for_each(suspect, &why->chosen->slowest) {
		if (likely(io->first_seen > suspect->span.end ||
			   io->complete < suspect->span.start))
			continue;
		if (io->outcome == OUTCOME_UNMATCHED)
			suspect->has_gaps |= io->first_seen >= suspect->span.start;
		else if (!may_be_own(suspect, io))
			why_add_neighbour(suspect, io);
		else if (may_keep(why, suspect))
			*vec_add(&suspect->nearby) = *io;
	}
}

/* A flush is slow for what was written before it, by someone who may be idle by now. */
static void note_fillers(struct why *why, const struct request *flush)
{
	struct dict *writers = vec_slot(&why->unflushed, flush->device);

	vec_for_each(suspect, &why->chosen->slowest) {
		if (span_length(span_within(flush->issue, flush->complete, suspect->span)) <=
		    span_length(suspect->span) / 4)
			continue;

		struct neighbour *filler = vec_slot(&suspect->fillers, flush->device);

		dict_for_each(entry, writers) {
			const struct neighbour *writer = dict_value(entry);

			if (writer->bytes >= MAX(filler->bytes, FILLS_CACHE))
				*filler = *writer;
		}
	}
	dict_free(writers);
}

static void gather_request(void *context, const struct request *request)
{
	if (unlikely(request->class == CLASS_FLUSH) && request_latency(request) != NO_TIME)
		note_fillers(context, request);
}

static void gather_wait(void *context, const struct event *event)
{
	struct why *why = context;
	bool runs_on = event->kind == EVENT_LOSS || event->kind == EVENT_THROTTLE;

	if (likely(!runs_on && event->kind != EVENT_COMMIT && event->kind != EVENT_COMMIT_PHASE))
		return;
	vec_for_each(suspect, &why->chosen->slowest) {
		if (event_start(event) > suspect->span.end ||
		    event_end_time(event) < suspect->span.start)
			continue;
		if (event->kind == EVENT_LOSS)
			suspect->has_gaps = true;
		else if ((!runs_on || event->task->tid == suspect->task->tid) &&
			 may_keep(why, suspect))
			*vec_add(&suspect->waits) = *event;
	}
}

static void keep_names_of_neighbour(const struct neighbour *neighbour)
{
	names_keep_text(neighbour->key.comm);
	names_keep_text(neighbour->key.cgroup);
	names_keep_text(neighbour->key.path);
}

static void keep_names(void *context)
{
	const struct why *why = context;

	vec_for_each(writers, &why->unflushed)
		dict_for_each(entry, writers)
			keep_names_of_neighbour(dict_value(entry));
	vec_for_each(suspect, &why->chosen->slowest) {
		vec_for_each(io, &suspect->nearby)
			io_keep_names(io);
		vec_for_each(wait, &suspect->waits)
			names_keep_event(wait);
		dict_for_each(entry, &suspect->neighbours)
			keep_names_of_neighbour(dict_value(entry));
		vec_for_each(filler, &suspect->fillers)
			keep_names_of_neighbour(filler);
	}
}

static int gather_context(struct why *why, struct error *err)
{
	const struct scan *first = &why->analysis->scan;
	uint64_t end = 0;

	vec_for_each(suspect, &why->chosen->slowest)
		end = MAX(end, suspect->span.end);
	why->span.until = (struct moment){
		MOMENT_OFFSET, .ns = add_saturating(sub_saturating(end, first->origin), AFTERMATH)
	};
	TRY(scan_open_again(&why->context, &why->analysis->traces, &why->span, err));
	scan_add_sink(&why->context, (struct scan_sink){ .io = gather_io,
							 .request = gather_request,
							 .any_event = gather_wait,
							 .keep_names = keep_names,
							 .takes_requests_as_ios = true,
							 .context = why });
	return scan_run(&why->context, err);
}

static int by_load(const void *left, const void *right)
{
	const struct neighbour *a = *(struct neighbour *const *)left,
			       *b = *(struct neighbour *const *)right;

	return COMPARE(b->load, a->load);
}

/* The journal's own I/O is part of the wait for a commit, and no neighbour. */
static void rank_neighbours(const struct why *why, struct suspect *suspect)
{
	dict_for_each(entry, &suspect->neighbours) {
		struct neighbour *neighbour = dict_value(entry);

		if (*vec_slot(&suspect->shares_device, neighbour->key.device) &&
		    !(suspect->call.kind &&
		      dict_find(&why->journal_threads, &neighbour->key.pid, sizeof(uint32_t))))
			*vec_add(&suspect->ranked) = neighbour;
	}
	vec_sort(&suspect->ranked, by_load);
	suspect->load = suspect->own_load;
	vec_for_each(neighbour, &suspect->ranked)
		suspect->load += (*neighbour)->load;
}

/* After the split, because in a classic trace only its own I/O shows the devices below it. */
static void choose_filler(struct suspect *suspect)
{
	for (size_t i = 0; i < suspect->fillers.count; i++)
		if (*vec_slot(&suspect->shares_device, i) &&
		    suspect->fillers.at[i].bytes > suspect->cache_filler.bytes)
			suspect->cache_filler = suspect->fillers.at[i];
	suspect->cache_filler.is_self =
		suspect->cache_filler.key.pid == task_process(suspect->task);
}

int why_investigate(struct why *why, struct analysis *analysis, struct error *err)
{
	why->analysis = analysis;
	TRY(why_pick(why, err));
	if (why->chosen->slowest.count)
		TRY(gather_context(why, err));
	vec_for_each(suspect, &why->chosen->slowest) {
		mark_stack(suspect, reader_info(why->context.reader), suspect->device_number);
		why_split(why, suspect);
		rank_neighbours(why, suspect);
		choose_filler(suspect);
	}
	why_conclude(why);
	return 0;
}

static void candidates_free(struct candidates *candidates)
{
	vec_for_each(suspect, &candidates->slowest) {
		dict_for_each(entry, &suspect->neighbours)
			spans_free(&((struct neighbour *)dict_value(entry))->busy);
		dict_free(&suspect->neighbours);
		vec_free(&suspect->shares_device);
		vec_free(&suspect->fillers);
		vec_free(&suspect->nearby);
		vec_free(&suspect->waits);
		vec_free(&suspect->parts);
		vec_free(&suspect->timeline);
		vec_free(&suspect->ranked);
	}
	vec_free(&candidates->slowest);
	distribution_free(&candidates->latencies);
}

void why_free(struct why *why)
{
	candidates_free(&why->calls);
	candidates_free(&why->ios);
	vec_for_each(finding, &why->findings)
		free(finding->text);
	vec_free(&why->findings);
	dict_free(&why->journal_threads);
	dict_free(&why->held_syncs);
	vec_for_each(writers, &why->unflushed)
		dict_free(writers);
	vec_free(&why->unflushed);
	vec_free(&why->events_by_device);
	scan_close(&why->context);
}
