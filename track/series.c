#include "track/series.h"

void load_series_init(struct load_series *series, const struct window *window, size_t steps)
{
	*series = (struct load_series){
		.window = window,
		.step_length = load_series_step_length(window, steps),
		.steps = alloc_zeroed(steps + 1, sizeof(*series->steps)),
	};
}

void load_series_free(struct load_series *series)
{
	free(series->steps);
}

/* The step that holds the moment gets the share of the change that lies within it. */
static void change_depth(struct load_series *series, uint64_t time, double change)
{
	uint64_t offset = time - series->window->span.start;
	double late = (double)(offset % series->step_length) / (double)series->step_length;
	struct series_step *step = &series->steps[offset / series->step_length];

	step[0].depth_rise += change * (1 - late);
	step[1].depth_rise += change * late;
}

void load_series_add_request(struct load_series *series, const struct request *request)
{
	if (!class_has_sectors(request->class))
		return;
	if (stay_is_known(request->issue, request->complete, request->outcome)) {
		struct span stay =
			span_within(request->issue, request->complete, series->window->span);

		change_depth(series, stay.start, 1);
		change_depth(series, stay.end, -1);
	}
	if (request->complete != NO_TIME && window_has(series->window, request->complete))
		series->steps[load_series_step(series, request->complete)]
			.completed[request->class]++;
}

void load_series_add_transfer(struct load_series *series, const struct transfer *transfer)
{
	if (class_has_sectors(transfer->class) && window_has(series->window, transfer->time))
		series->steps[load_series_step(series, transfer->time)].bytes[transfer->class] +=
			transfer->bytes;
}
