#include "track/series.h"

static struct series_cell *cells_of(struct series *series, enum io_class class)
{
	if (unlikely(!series->classes[class]))
		series->classes[class] =
			alloc_zeroed(series->grid->steps, sizeof(struct series_cell));
	return series->classes[class];
}

/* NULL outside the window. */
static struct series_cell *cell_at(struct series *series, enum io_class class, uint64_t time)
{
	if (time == NO_TIME || !window_has(&series->grid->window, time))
		return NULL;
	return &cells_of(series, class)[grid_step_at(series->grid, time)];
}

static void tally(struct tally *tally, uint64_t duration)
{
	if (duration == NO_TIME)
		return;
	tally->count++;
	tally->sum += (double)duration;
}

/* Bucket 4n + k starts at 2^n * (1 + k/4) microseconds. */
static unsigned bucket_of(uint64_t latency)
{
	uint64_t quarters = MAX(latency / (NS_PER_US / 4), 4);
	unsigned doublings = 63 - __builtin_clzll(quarters) - 2;

	return MIN(4 * doublings + (quarters >> doublings) % 4, SERIES_BUCKETS - 1);
}

void series_add_io(struct series *series, const struct io *io)
{
	struct series_cell *cell = cell_at(series, io->class, io->complete);
	uint64_t latency = io_latency(io);

	if (!cell || latency == NO_TIME)
		return;
	tally(&cell->queued, io_phase(io, PHASE_Q2D));
	tally(&cell->latencies, latency);
	cell->longest = MAX(cell->longest, latency);
	cell->buckets[bucket_of(latency)]++;
}

static void add_stay(struct series *series, const struct request *request)
{
	const struct grid *grid = series->grid;
	struct series_cell *cells = cells_of(series, request->class);
	struct span stay = span_within(request->issue, request->complete, grid->window.span);
	size_t first = grid_step_at(grid, stay.start), last = grid_step_at(grid, stay.end);

	if (likely(first == last)) {
		cells[first].depth_time += (double)span_length(stay);
		return;
	}
	cells[first].depth_time += (double)grid_overlap(grid, first, stay);
	cells[last].depth_time += (double)grid_overlap(grid, last, stay);
	cells[first + 1].spanning_rise++;
	cells[last].spanning_rise--;
}

void series_add_request(struct series *series, const struct request *request, bool trace_has_ended)
{
	struct series_cell *cell = cell_at(series, request->class, request->complete);

	if (stay_is_known(request->issue, request->complete, request->outcome) &&
	    (request->complete != NO_TIME || trace_has_ended))
		add_stay(series, request);
	if (!cell)
		return;
	cell->completed++;
	if (unlikely(request->error))
		cell->errors++;
	tally(&cell->served, request_latency(request));
	if (request_latency(request) != NO_TIME)
		cell->longest_served = MAX(cell->longest_served, request_latency(request));
}

void series_add_transfer(struct series *series, const struct transfer *transfer)
{
	struct series_cell *cell = cell_at(series, transfer->class, transfer->time);

	if (cell)
		cell->bytes += transfer->bytes;
}

void series_settle(struct series *series)
{
	for (int class = 0; class < CLASS_COUNT; ++class) {
		int64_t spanning = 0;

		for (size_t step = 0; series->classes[class] && step < series->grid->steps;
		     step++) {
			struct series_cell *cell = &series->classes[class][step];

			spanning += cell->spanning_rise;
			cell->depth_time += (double)spanning * (double)series->grid->step_length;
		}
	}
}

void series_free(struct series *series)
{
	for (int class = 0; class < CLASS_COUNT; ++class)
		free(series->classes[class]);
}

const struct series_cell *series_cell(const struct series *series, enum io_class class, size_t step)
{
	static const struct series_cell idle;

	return series->classes[class] ? &series->classes[class][step] : &idle;
}
