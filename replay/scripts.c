#include "replay/scripts.h"

#include "replay/deeds.h"

/* The background keeps its own pace, until it has this many in flight or more than it ever had. */
#define BACKGROUND_DEPTH 32

/* A bio is merged with one of so many before it, up to that size. */
#define MERGE_REACH 8
#define LARGEST_MERGED MIB

struct thread {
	uint32_t script;
	u32_vec cues;	/* in the order of their ends */
	u32_vec helped; /* what the kernel's workers have written for it */
	uint32_t round; /* of its last sync, or the one that it last followed */
	uint64_t round_end;
	uint32_t commit; /* the last that it joined */
};

struct commit {
	uint32_t round;
	struct span span;
};

/* Of one replayed device. */
struct journal_state {
	struct commit last, before;
	uint32_t log_write; /* a cue, from 1 */
	u32_vec writeback;
};

struct author {
	struct scripts *scripts;
	const struct plan *plan;
	struct dict threads;
	VEC(struct journal_state) journals;
};

static uint32_t add_script(struct scripts *scripts, struct script script)
{
	*vec_add(&scripts->all) = script;
	return scripts->all.count - 1;
}

static uint32_t add_cue(struct scripts *scripts, struct cue cue)
{
	*vec_add(&scripts->cues) = cue;
	return scripts->cues.count - 1;
}

static uint32_t add_moment(struct scripts *scripts, enum cue_kind kind, uint32_t script,
			   uint64_t time)
{
	return add_cue(scripts, (struct cue){ time, time, .script = script, .kind = kind });
}

static struct thread *thread_of(struct author *author, uint32_t tid)
{
	struct thread *thread = dict_slot(&author->threads, &tid, sizeof(tid));

	if (!thread->script)
		thread->script = add_script(author->scripts,
					    (struct script){ .start = author->plan->first_time });
	return thread;
}

static void join(struct scripts *scripts, struct thread *thread, uint32_t round, struct span span)
{
	scripts->all.at[round].is_joined = true;
	*vec_add(&thread->cues) =
		add_cue(scripts, (struct cue){ span.start, span.end, .script = thread->script,
					       .round = round, .kind = CUE_JOIN });
}

/* Where the cues begin that have ended since that time. */
static size_t first_since(const struct scripts *scripts, const u32_vec *cues, uint64_t time)
{
	size_t first = cues->count;

	while (first && scripts->cues.at[cues->at[first - 1]].end >= time)
		first--;
	return first;
}

/* Takes them off the list, and gives those that began within the span to that script. */
static void hand_over(struct scripts *scripts, u32_vec *cues, uint64_t since, uint32_t from,
		      uint32_t to)
{
	for (size_t first = first_since(scripts, cues, since); cues->count > first;) {
		struct cue *cue = &scripts->cues.at[cues->at[--cues->count]];

		if (cue->start >= since && cue->script == from) {
			cue->script = to;
			cue->forecast = cue->kind == CUE_IO ? 0 : cue->forecast;
		}
	}
}

/* Gates from 1 on are the devices' journals, and those after them are files. */
static uint32_t open_commit(struct author *author, unsigned route, struct span span)
{
	struct scripts *scripts = author->scripts;
	struct journal_state *journal = &author->journals.at[route];
	uint32_t round = add_script(
		scripts, (struct script){ span.start, .gate = route + 1, .is_round = true });

	*vec_slot(&scripts->is_serial, route + 1) = true;
	journal->before = journal->last;
	journal->last = (struct commit){ round, span };
	add_moment(scripts, CUE_MARK, round, span.end);
	return round;
}

/* btrfs has no thread for its log: a commit is one thread's metadata, and ends with a forced write.
 */
static void take_own_commit(struct author *author, struct thread *thread, const struct deed *deed)
{
	struct scripts *scripts = author->scripts;
	struct span span = deed->span;

	for (size_t i = thread->cues.count; i--;) {
		const struct cue *cue = &scripts->cues.at[thread->cues.at[i]];

		if (cue->kind != CUE_IO ||
		    (cue->bytes && !(cue->flags & FLAG_META && cue->flags & FLAG_WRITE)))
			break;
		span.start = MIN(span.start, cue->start);
	}

	uint32_t round = open_commit(author, deed->route, span);
	hand_over(scripts, &thread->cues, span.start, thread->script, round);
	join(scripts, thread, round, span);
	thread->commit = round;
}

static void take_io(struct author *author, const struct deed *deed)
{
	struct journal_state *journal = &author->journals.at[deed->route];
	struct thread *thread = thread_of(author, deed->tid);
	const uint32_t logs = FLAG_WRITE | FLAG_META | FLAG_SYNC;
	uint32_t cue = add_cue(
		author->scripts,
		(struct cue){ deed->span.start, deed->span.end, .sector = deed->sector,
			      .script = deed->is_of_kernel ? BACKGROUND : thread->script,
			      .bytes = deed->bytes, .flags = deed->flags, .route = deed->route,
			      .forecast = deed->forecast, .was_merged = deed->was_merged });

	*vec_add(&thread->cues) = cue;
	if (deed->is_of_kernel && (deed->flags & logs) == logs)
		journal->log_write = cue + 1;
	else if (!deed->is_of_kernel && (deed->flags & logs) == logs && deed->flags & FLAG_FUA &&
		 !deed->forecast)
		take_own_commit(author, thread, deed);
	if (!deed->is_of_kernel || deed->is_of_jbd2)
		return;
	*vec_add(&journal->writeback) = cue;
	if (deed->flags & FLAG_SYNC && deed->other != deed->tid)
		*vec_add(&thread_of(author, deed->other)->helped) = cue;
}

/* A commit of jbd2 is all that its thread writes. Of XFS's, only the last write of the log is
 * known. */
static void take_commit(struct author *author, const struct deed *deed)
{
	struct scripts *scripts = author->scripts;
	struct journal_state *journal = &author->journals.at[deed->route];

	if (deed->is_of_jbd2) {
		struct thread *thread = thread_of(author, deed->tid);

		hand_over(scripts, &thread->cues, deed->span.start, BACKGROUND,
			  open_commit(author, deed->route, deed->span));
	} else if (journal->log_write) {
		struct cue write = scripts->cues.at[journal->log_write - 1];

		if (write.script == BACKGROUND && write.end >= deed->span.start) {
			uint32_t round = open_commit(author, deed->route,
						     (struct span){ write.start, write.end });

			scripts->cues.at[journal->log_write - 1].script = round;
		}
	}
}

/* It has waited for the last commit if that ended within the span, while it had no I/O of its own.
 */
static void join_commit(struct author *author, struct thread *thread, const struct deed *deed)
{
	struct scripts *scripts = author->scripts;
	const struct journal_state *journal = &author->journals.at[deed->route];
	struct span commit = journal->last.span;
	uint64_t idle = deed->span.start;

	if (!journal->last.round || thread->commit == journal->last.round ||
	    commit.end <= deed->span.start)
		return;
	for (size_t i = first_since(scripts, &thread->cues, idle); i < thread->cues.count; i++) {
		const struct cue *own = &scripts->cues.at[thread->cues.at[i]];

		idle = own->start < commit.end ? MAX(idle, own->end) : idle;
	}
	if (idle >= commit.end)
		return;
	/* The commit before may have kept it waiting, and the gate will do the same. */
	idle = MAX(idle,
		   journal->before.span.end > idle ? journal->before.span.start : commit.start);
	join(scripts, thread, journal->last.round, (struct span){ idle, commit.end });
	thread->commit = journal->last.round;
}

/* A sync is a round at the gate of its file, which is shut only if the trace shows followers there.
 */
static void take_call(struct author *author, struct thread *thread, const struct deed *deed)
{
	struct scripts *scripts = author->scripts;
	struct span span = deed->span;
	uint32_t script = thread->script;

	if (!deed->is_sync && first_since(scripts, &thread->cues, span.start) == thread->cues.count)
		return;
	if (deed->is_sync) {
		join_commit(author, thread, deed);
		script = thread->round = add_script(
			scripts,
			(struct script){ span.start, .gate = author->journals.count + deed->file,
					 .is_round = true });
		thread->round_end = span.end;
		hand_over(scripts,
			  deed->syncs_all ? &author->journals.at[deed->route].writeback
					  : &thread->helped,
			  span.start, BACKGROUND, script);
	}
	hand_over(scripts, &thread->cues, span.start, thread->script, script);
	add_moment(scripts, CUE_BEGIN, script, span.start);
	add_cue(scripts, (struct cue){ span.end, span.end, .script = script,
				       .forecast = deed->forecast, .kind = CUE_END });
	if (deed->is_sync)
		join(scripts, thread, script, span);

	struct forecast *forecast = forecasts_at(&scripts->forecasts, deed->forecast);
	forecast_add(&forecast->original, &forecast->original_span, span);
}

static void take_following(struct author *author, struct thread *thread, const struct deed *deed)
{
	struct scripts *scripts = author->scripts;
	uint32_t round = thread_of(author, deed->other)->round;

	if (!round || scripts->all.at[round].start > deed->span.end ||
	    thread_of(author, deed->other)->round_end < deed->span.start)
		return;
	*vec_slot(&scripts->is_serial, scripts->all.at[round].gate) = true;
	join(scripts, thread, round, deed->span);
	thread->round = round;
	thread->round_end = deed->span.end;
}

static int by_script(const void *left, const void *right)
{
	static const int ranks[] = { [CUE_END] = -2, [CUE_BEGIN] = -1, [CUE_MARK] = 1 };
	const struct cue *a = left, *b = right;

	return COMPARE(a->script, b->script) ?: COMPARE(a->start, b->start) ?: COMPARE(ranks[a->kind], ranks[b->kind]) ?: COMPARE(a->sector, b->sector);
}

/* Whatever had ended before a cue is taken to have been waited for. Nobody waits in the background.
 */
static void time_script(struct cue *cues, const struct script *script, bool waits)
{
	u64_vec ends = { 0 };
	uint64_t last = script->start;
	size_t begun = 0, ended = 0, peak = 0;

	for (size_t i = 0; i < script->count; i++)
		if (cues[i].end > cues[i].start)
			*vec_add(&ends) = cues[i].end;
	vec_sort(&ends, compare_numbers);
	for (struct cue *cue = cues; cue < cues + script->count; cue++) {
		for (; ended < ends.count && ends.at[ended] <= cue->start; ended++)
			last = waits ? MAX(last, ends.at[ended]) : last;
		cue->think = sub_saturating(cue->start, last);
		cue->allowed = begun - ended;
		peak = MAX(peak, cue->allowed);
		last = MAX(last, cue->start);
		begun += cue->end > cue->start;
	}
	for (size_t i = 0; !waits && i < script->count; i++)
		cues[i].allowed = MAX(peak, BACKGROUND_DEPTH);
	vec_free(&ends);
}

static bool continues(const struct cue *first, const struct cue *next)
{
	return first->kind == CUE_IO && first->script == next->script &&
	       first->route == next->route && first->flags == next->flags && !first->forecast &&
	       !next->forecast && first->end > next->start &&
	       first->sector + first->bytes / 512 == next->sector &&
	       (uint64_t)first->bytes + next->bytes <= LARGEST_MERGED;
}

/* The kernel merges what one thread submits in a batch, on any disk. A replay submits no batches.
 */
static void merge_batches(struct scripts *scripts)
{
	struct cue *cues = scripts->cues.at;
	size_t kept = 0;

	vec_for_each(cue, &scripts->cues) {
		struct cue *batch = NULL;

		for (size_t i = sub_saturating(kept, MERGE_REACH); cue->was_merged && i < kept; i++)
			batch = continues(&cues[i], cue) ? &cues[i] : batch;
		if (batch)
			batch->bytes += cue->bytes;
		else
			cues[kept++] = *cue;
	}
	scripts->forecasts.has_merges = kept < scripts->cues.count;
	scripts->cues.count = kept;
}

static void finish(struct scripts *scripts)
{
	vec_for_each(cue, &scripts->cues) {
		const struct script *script = &scripts->all.at[cue->script];

		cue->script = script->is_round && !script->is_joined ? BACKGROUND : cue->script;
		if (cue->kind == CUE_IO && cue->forecast) {
			struct forecast *forecast =
				forecasts_at(&scripts->forecasts, cue->forecast);

			forecast_add(&forecast->original, &forecast->original_span,
				     (struct span){ cue->start, cue->end });
		}
		if (cue->script != BACKGROUND)
			scripts->span = (struct span){ MIN(scripts->span.start, cue->start),
						       MAX(scripts->span.end, cue->end) };
	}
	vec_sort(&scripts->cues, by_script);
	merge_batches(scripts);
	vec_for_each(cue, &scripts->cues)
		if (!scripts->all.at[cue->script].count++)
			scripts->all.at[cue->script].first = cue - scripts->cues.at;
	vec_for_each(script, &scripts->all)
		time_script(scripts->cues.at + script->first, script, script != scripts->all.at);
}

static void author_free(struct author *author)
{
	dict_for_each(entry, &author->threads) {
		vec_free(&((struct thread *)dict_value(entry))->cues);
		vec_free(&((struct thread *)dict_value(entry))->helped);
	}
	dict_free(&author->threads);
	vec_for_each(journal, &author->journals)
		vec_free(&journal->writeback);
	vec_free(&author->journals);
}

int scripts_make(struct scripts *scripts, const struct plan *plan, struct error *err)
{
	scoped(author_free) struct author author = { scripts, plan,
						     .threads.value_size = sizeof(struct thread) };
	deed_vec deeds = { 0 };
	int result = deeds_collect(&deeds, &scripts->forecasts, plan, err);

	scripts->span.start = UINT64_MAX;
	add_script(scripts, (struct script){ .start = plan->first_time });
	(void)vec_slot(&author.journals, plan->routes.count - 1);
	for (const struct deed *deed = deeds.at; result >= 0 && deed < deeds.at + deeds.count;
	     deed++)
		if (deed->kind == DEED_IO)
			take_io(&author, deed);
		else if (deed->kind == DEED_COMMIT)
			take_commit(&author, deed);
		else if (deed->kind == DEED_JOURNAL_WAIT)
			join_commit(&author, thread_of(&author, deed->tid), deed);
		else if (deed->kind == DEED_CALL)
			take_call(&author, thread_of(&author, deed->tid), deed);
		else
			take_following(&author, thread_of(&author, deed->tid), deed);
	vec_free(&deeds);
	if (result >= 0)
		finish(scripts);
	return result;
}

void scripts_free(struct scripts *scripts)
{
	forecasts_free(&scripts->forecasts);
	vec_free(&scripts->cues);
	vec_free(&scripts->all);
	vec_free(&scripts->is_serial);
}
