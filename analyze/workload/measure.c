/* One pass that gathers a workload's figures. */
#include "analyze/workload/roles.h"

#define BUSY_SPANS_KEPT 65536
#define FILES_BUDGET (8 * MIB)

/* Closes the second in hand, and `idle` more after it. */
static void close_seconds(struct workload *workload, uint64_t idle)
{
	for (struct seconds *seconds = workload->seconds; seconds <= workload->seconds + BOTH;
	     seconds++) {
		if (seconds->now.requests > seconds->requests.max)
			seconds->busiest = workload->second;
		distribution_add(&seconds->requests, seconds->now.requests);
		distribution_add(&seconds->bytes, seconds->now.bytes);
		if (idle) {
			distribution_add_many(&seconds->requests, 0, idle);
			distribution_add_many(&seconds->bytes, 0, idle);
		}
		seconds->now = (struct traffic){ 0 };
	}
	workload->second += idle + 1;
}

/* The seconds are those of `summary 1`. */
static void pass_time(struct workload *workload, uint64_t time)
{
	const struct scan *scan = &workload->analysis->scan;
	uint64_t start = MAX(scan->origin, scan->since);
	uint64_t second = sub_saturating(time, add_saturating(start, 1)) / NS_PER_S;

	if (second > workload->second)
		close_seconds(workload, second - workload->second - 1);
	workload->second_end = add_saturating(start, (workload->second + 1) * NS_PER_S);
}

static void add_stay(struct workload *workload, const struct request *request)
{
	const struct scan *scan = &workload->analysis->scan;
	struct spans *busy = &workload->busy;

	if (!stay_is_known(request->issue, request->complete, request->outcome) ||
	    (request->complete == NO_TIME && !scan->has_ended)) {
		workload->untimed++;
		return;
	}

	struct span stay = span_within(request->issue, request->complete, scan->window.span);
	workload->timed++;
	workload->time_in_flight += span_length(stay);
	workload->depth_max = MAX(workload->depth_max, request->depth);
	stay.start = MAX(stay.start, workload->busy_forgotten_until);
	if (stay.start < stay.end)
		spans_add(busy, stay.start, stay.end, 0);
	if (unlikely(busy->kept.count == BUSY_SPANS_KEPT)) {
		workload->busy_forgotten_until = busy->kept.at[BUSY_SPANS_KEPT / 2].start;
		spans_forget_before(busy, workload->busy_forgotten_until + 1);
	}
}

static void add_transfer(struct workload *workload, const struct request *request)
{
	bool is_write = request->class == CLASS_WRITE;
	enum direction direction = is_write ? WRITES : READS;
	struct direction_figures *figures = &workload->of[direction];
	struct traffic traffic = { 1, request->bytes, streams_add(&figures->streams, request) };

	if (unlikely(request->complete > workload->second_end))
		pass_time(workload, request->complete);
	traffic_add(&workload->seconds[direction].now, traffic);
	traffic_add(&workload->seconds[BOTH].now, traffic);
	traffic_add(&figures->by_size[size_class(request->bytes)], traffic);
	sizes_add(&figures->sizes, request->bytes);
	reuse_add(&workload->reuse, request->device, request->sector, request->bytes, is_write);
	regions_add(&workload->regions, request->device, request->sector, request->bytes, is_write);
}

static void on_request(void *context, const struct request *request)
{
	struct workload *workload = context;

	if (request->class == CLASS_OTHER ||
	    !counts_here(workload, request->device, request->has_selected_parent, request->bios))
		return;
	add_stay(workload, request);
	if (request->complete == NO_TIME ||
	    !window_has(&workload->analysis->scan.window, request->complete))
		return;
	workload->flushes += !!(request->flags & FLAG_FLUSH);
	if (request->class == CLASS_DISCARD) {
		workload->discards++;
		workload->discarded_bytes += request->bytes;
	} else if (unlikely(request->flags & FLAG_WRITE_ZEROES ||
			    request->bytes > LIMIT_TRANSFER)) {
		workload->zeroed_bytes += request->bytes;
	} else if (request->class != CLASS_FLUSH) {
		add_transfer(workload, request);
	}
}

static void on_io(void *context, const struct io *io)
{
	struct workload *workload = context;

	if (io->class > CLASS_WRITE || !*owner_path(io->owner) || io->complete == NO_TIME ||
	    !window_has(&workload->analysis->scan.window, io->complete) ||
	    !counts_here(workload, io->device, io->parent && !io->has_unselected_parent, true))
		return;

	struct file_row *row = ranking_row(
		&workload->files, &(struct ranking_key){ .names = { owner_path(io->owner) } });
	row->bytes[io->class == CLASS_WRITE ? WRITES : READS] += io->bytes;
}

static void on_event(void *context, const struct event *event)
{
	struct workload *workload = context;

	if (event_is_block(event) || class_of_span(event) != CLASS_WRITE)
		return;
	if (event->kind == EVENT_FAST_CALLS)
		workload->uncounted_writes += event->calls;
	else if (event_is_operation(event) && event->flags & FLAG_SUBMISSION_ONLY)
		workload->program_bytes += call_size(event);
	else if (event_is_operation(event) && call_result(event) > 0)
		workload->program_bytes += call_result(event);
}

static uint64_t weigh_file(const struct ranked *row, void *context)
{
	const struct file_row *file = (const struct file_row *)row;

	(void)context;
	return file->bytes[READS] + file->bytes[WRITES];
}

static void keep_names(void *context)
{
	ranking_forget_names(&((struct workload *)context)->files);
}

void workload_attach(struct workload *workload, struct analysis *analysis)
{
	struct scan *scan = &analysis->scan;

	workload->analysis = analysis;
	workload->files = (struct ranking){ .row_size = sizeof(struct file_row),
					    .budget = FILES_BUDGET,
					    .weigh = weigh_file };
	scan_add_sink(scan, (struct scan_sink){
				    .request = on_request,
				    .io = trace_holds(analysis->info, HOLDS_PATHS) ? on_io : NULL,
				    .event = trace_holds_calls(analysis->info, EVENT_FILE_WRITE)
						     ? on_event
						     : NULL,
				    .keep_names = keep_names,
				    .takes_ios_as_requests = true,
				    .context = workload,
			    });
}

void workload_finish(struct workload *workload)
{
	pass_time(workload, workload->analysis->scan.window.span.end);
	close_seconds(workload, 0);
	regions_sort(&workload->regions);
}

struct traffic workload_traffic(const struct workload *workload, enum direction direction)
{
	struct traffic sum = { 0 };

	for (enum direction each = READS; each < BOTH; each++)
		for (int size = 0; size < SIZE_CLASSES && (direction == each || direction == BOTH);
		     size++)
			traffic_add(&sum, workload->of[each].by_size[size]);
	return sum;
}

struct cell workload_depth(const struct workload *workload)
{
	if (!workload->timed || workload->untimed > workload->timed / 20)
		return NO_CELL;
	return cell_ratio((double)workload->time_in_flight,
			  (double)scan_duration(&workload->analysis->scan));
}

void workload_free(struct workload *workload)
{
	for (enum direction direction = READS; direction <= BOTH; direction++) {
		distribution_free(&workload->seconds[direction].requests);
		distribution_free(&workload->seconds[direction].bytes);
	}
	sizes_free(&workload->of[READS].sizes);
	sizes_free(&workload->of[WRITES].sizes);
	vec_free(&workload->roles);
	spans_free(&workload->busy);
	reuse_free(&workload->reuse);
	regions_free(&workload->regions);
	ranking_clear(&workload->files);
}
