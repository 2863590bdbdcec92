#include "ledger/meter.h"

#include "format/model/contents.h"

static const struct device_figures idle_device;
static const struct class_figures idle_class;

static inline struct class_figures *class_in(struct device_figures *device, enum io_class class)
{
	if (unlikely(!device->classes[class]))
		device->classes[class] = alloc_one(struct class_figures);
	return device->classes[class];
}

/* A bio's or a request's time on its device, and how many it met there, itself included. */
struct stay {
	uint64_t start, end;
	uint32_t device_depth, class_depth;
	enum outcome outcome;
};

static inline void note_entry(struct depth *of_device, struct depth *of_class,
			      const struct stay *stay)
{
	of_device->max = MAX(of_device->max, stay->device_depth);
	of_class->max = MAX(of_class->max, stay->class_depth);
}

static inline void add_stay(const struct meter *meter, struct depth *of_device,
			    struct depth *of_class, const struct stay *stay)
{
	const struct window *window = meter->window;

	if (unlikely(!stay_is_known(stay->start, stay->end, stay->outcome) ||
		     stay->start > window->span.end || stay->end < window->first_moment))
		return;
	/* What is given up before the events end has left at some unknown time. */
	if (unlikely(stay->end == NO_TIME && !meter->scan->has_ended))
		return;
	of_class->stays++;
	of_class->time += span_length(span_within(stay->start, stay->end, window->span));
	/* A running meter has seen it enter. */
	if (unlikely(meter->is_running))
		return;
	if (likely(stay->start >= window->first_moment)) {
		note_entry(of_device, of_class, stay);
	} else {
		of_device->carried++;
		of_class->carried++;
	}
}

static struct stay stay_of_io(const struct io *io)
{
	return (struct stay){ io->queue, io->complete, io->depth, io->class_depth, io->outcome };
}

static struct stay stay_of_request(const struct request *request)
{
	return (struct stay){ request->issue, request->complete, request->depth,
			      request->class_depth, request->outcome };
}

bool meter_sees_bios(const struct meter *meter, unsigned device)
{
	if (scan_has_sums(meter->scan))
		return false;
	return !trace_holds(reader_info(meter->scan->reader), HOLDS_LIGHT_REQUESTS) ||
	       !tracker_device_notes(meter->scan->tracker, device).takes_requests;
}

/*
 * For an I/O without an end: whether it counts in the window. One that the trace's end has clipped
 * counts there. Any other counts where it began.
 */
static bool note_unfinished(struct meter *meter, unsigned device, struct stay stay)
{
	const struct trace_totals *read = reader_totals(meter->scan->reader);
	uint64_t end = meter->scan->stop ? read->last_time : MAX(read->last_time, read->stop_time);
	uint64_t *longest = &meter->devices.at[device].longest_unfinished;

	if (stay.outcome != OUTCOME_CLIPPED || stay.start == NO_TIME ||
	    !scan_sees_completions(meter->scan, device))
		return window_has(meter->window, stay.start);
	*longest = MAX(*longest, sub_saturating(end, stay.start) + 1);
	return window_has(meter->window, end);
}

static void note_outlasting(const struct meter *meter, struct device_figures *device,
			    const struct io *io)
{
	if (io->outcome != OUTCOME_DONE || io->queue > meter->window->span.end ||
	    io->complete <= meter->window->span.end)
		return;
	device->outlasting++;
	device->longest_outlasting = MAX(device->longest_outlasting, io_phase(io, PHASE_Q2C));
}

static inline void add_completion(const struct meter *meter, struct layer_figures *layer,
				  uint32_t bytes, uint16_t error)
{
	layer->completed++;
	if (unlikely(error))
		layer->errors++;
	if (unlikely(meter->measures_sizes))
		sizes_add(&layer->sizes, bytes);
}

static inline void add_phase(struct class_figures *figures, const struct io *io, enum phase phase)
{
	uint64_t duration = io_phase(io, phase);

	if (duration != NO_TIME)
		distribution_add(&figures->phases[phase], duration);
}

static void add_to_partition(const struct meter *meter, struct device_figures *device,
			     const struct io *io)
{
	const struct device_info *disk = &reader_info(meter->scan->reader)->devices.at[io->device];
	const struct partition_info *partition = device_partition_at(disk, io->sector);

	if (!partition || !class_has_sectors(io->class) || io->complete == NO_TIME)
		return;

	struct partition_figures *figures =
		vec_slot(&device->partitions, partition - disk->partitions.at);
	figures->bios++;
	figures->bytes[io->class] += io->bytes;
}

static void add_io(void *context, const struct io *io)
{
	struct meter *meter = context;
	struct device_figures *device = vec_slot(&meter->devices, io->device);
	struct class_figures *figures = class_in(device, io->class);

	/* Where there are requests, the depth is theirs. */
	if (io->first_issue == NO_TIME) {
		struct stay stay = stay_of_io(io);

		add_stay(meter, &device->bio_depth, &figures->bios.depth, &stay);
	}

	bool counts = likely(io->complete != NO_TIME)
			      ? window_has(meter->window, io->complete)
			      : note_unfinished(meter, io->device, stay_of_io(io));
	if (unlikely(!counts)) {
		note_outlasting(meter, device, io);
		return;
	}

	device->outcomes[io->outcome]++;
	if (meter->measures_partitions)
		add_to_partition(meter, device, io);
	if (likely(io->queue != NO_TIME)) {
		figures->queued++;
		if (unlikely(io->flags & FLAG_FLUSH))
			device->flush_queued++;
	}
	figures->merges += io->merges;
	figures->splits += io->splits;
	figures->requeues += io->requeues;
	if (likely(io->complete != NO_TIME))
		add_completion(meter, &figures->bios, io->bytes, io->error);

	/* One by one, so that each is compiled for its own phase. */
	add_phase(figures, io, PHASE_Q2G);
	add_phase(figures, io, PHASE_G2I);
	add_phase(figures, io, PHASE_Q2M);
	add_phase(figures, io, PHASE_I2D);
	add_phase(figures, io, PHASE_M2D);
	add_phase(figures, io, PHASE_Q2D);
	add_phase(figures, io, PHASE_Q2C);
}

static void add_request(void *context, const struct request *request)
{
	struct meter *meter = context;
	struct device_figures *device = vec_slot(&meter->devices, request->device);
	struct class_figures *figures = class_in(device, request->class);
	struct stay stay = stay_of_request(request);
	uint64_t latency = request_latency(request);

	add_stay(meter, &device->request_depth, &figures->requests.depth, &stay);

	bool counts = likely(request->complete != NO_TIME)
			      ? window_has(meter->window, request->complete)
			      : note_unfinished(meter, request->device, stay);
	if (unlikely(!counts))
		return;

	if (unlikely(request->uncounted))
		device->outcomes[request->uncounted]++;
	if (unlikely(!request->bios))
		figures->requeues += request->requeues;
	if (likely(request->complete != NO_TIME))
		add_completion(meter, &figures->requests, request->bytes, request->error);
	if (likely(latency != NO_TIME))
		distribution_add(&figures->phases[PHASE_D2C], latency);
}

static void add_transfer(void *context, const struct transfer *transfer)
{
	struct meter *meter = context;

	if (likely(window_has(meter->window, transfer->time)))
		class_in(vec_slot(&meter->devices, transfer->device), transfer->class)->bytes +=
			transfer->bytes;
}

/* The percentiles are known only to a bucket, and the least not at all. */
static void add_sums(void *context, const struct event *event)
{
	struct meter *meter = context;
	struct stored_sums stored;

	if (!event_sums_requests(event) || !window_has(meter->window, event->time))
		return;
	sums_unpack(event, &stored);

	const struct figures *sums = &stored.figures;
	struct class_figures *figures =
		class_in(vec_slot(&meter->devices, event->device), event->sums_class);
	struct layer_figures *layer =
		event->flags & FLAG_ISSUE ? &figures->requests : &figures->bios;
	struct distribution *stays =
		&figures->phases[event->flags & FLAG_ISSUE ? PHASE_D2C : PHASE_Q2C];
	struct distribution before = *stays;

	figures->bytes += sums->bytes[event->sums_class];
	layer->completed += sums->count;
	layer->errors += sums->errors;
	layer->depth.time += sums->in_flight;
	layer->depth.stays += sums->times[TIME_SERVED].count;
	if (meter->measures_sizes && sums->count)
		distribution_add_many(&layer->sizes.counts,
				      sums->bytes[event->sums_class] / sums->count, sums->count);
	for (unsigned bucket = 0; bucket < QUARTER_BUCKETS; bucket++)
		if (stored.buckets[bucket])
			distribution_add_many(stays,
					      MIN(quarter_bucket_middle(bucket),
						  sums->times[TIME_SERVED].longest),
					      stored.buckets[bucket]);
	stays->sum = before.sum + sums->times[TIME_SERVED].sum;
	stays->max = MAX(before.max, sums->times[TIME_SERVED].longest);
}

static void follow_stay(struct meter *meter, struct depth *of_device, struct depth *of_class,
			struct stay stay, bool enters)
{
	const struct window *window = meter->window;
	uint64_t since = MAX(stay.start, window->span.start);

	if (stay.start > window->span.end)
		return;
	if (enters) {
		of_device->open++;
		of_class->open++;
		of_class->open_since += since;
	} else {
		of_device->open--;
		of_class->open--;
		of_class->open_since -= since;
		meter->has_stale_depth |=
			stay.outcome == OUTCOME_UNMATCHED && stay.start < window->span.start;
	}
	/* It was there until the end. */
	if (!enters && stay.outcome == OUTCOME_CLIPPED)
		return;
	/* A pass begins before its first window does. */
	if (tracker_now(meter->scan->tracker) < window->first_moment) {
		of_device->carried = of_device->open;
		of_class->carried = of_class->open;
	} else if (enters) {
		note_entry(of_device, of_class, &stay);
	}
}

static void follow_io(void *context, const struct io *io, bool enters)
{
	struct meter *meter = context;
	struct device_figures *device = vec_slot(&meter->devices, io->device);

	follow_stay(meter, &device->bio_depth, &class_in(device, io->class)->bios.depth,
		    stay_of_io(io), enters);
}

static void follow_request(void *context, const struct request *request, bool enters)
{
	struct meter *meter = context;
	struct device_figures *device = vec_slot(&meter->devices, request->device);

	follow_stay(meter, &device->request_depth,
		    &class_in(device, request->class)->requests.depth, stay_of_request(request),
		    enters);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	const struct meter *whole = context;
	struct meter *part = alloc_one(struct meter);

	(void)stretches;
	*part = (struct meter){ .scan = stretch,
				.window = &stretch->window,
				.measures_sizes = whole->measures_sizes,
				.measures_partitions = whole->measures_partitions };
	return part;
}

static void add_part(void *context, const void *part)
{
	meter_merge(context, part);
}

static void destroy_part(void *part)
{
	meter_free(part);
	free(part);
}

static const struct sink_parts parts = { .create = create_part,
					 .add = add_part,
					 .destroy = destroy_part };

void meter_attach(struct meter *meter, struct scan *scan)
{
	meter->scan = scan;
	if (!meter->window)
		meter->window = &scan->window;
	scan->follows_to_the_end = true;

	if (scan_has_sums(scan)) {
		scan->needs_troubles = true;
		scan_add_sink(scan, (struct scan_sink){ .event = add_sums, .context = meter });
		return;
	}

	bool measures_whole_pass = meter->window == &scan->window && !meter->is_running;

	scan_add_sink(scan, (struct scan_sink){
				    .io = add_io,
				    .request = add_request,
				    .transfer = add_transfer,
				    .io_in_flight = meter->is_running ? follow_io : NULL,
				    .request_in_flight = meter->is_running ? follow_request : NULL,
				    .parts = measures_whole_pass ? &parts : NULL,
				    .context = meter,
			    });
}

void class_figures_free(struct class_figures *figures)
{
	sizes_free(&figures->bios.sizes);
	sizes_free(&figures->requests.sizes);
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		distribution_free(&figures->phases[phase]);
}

void meter_free(struct meter *meter)
{
	vec_for_each(device, &meter->devices)
		vec_free(&device->partitions);
	vec_for_each(device, &meter->devices)
		for (int class = 0; class < CLASS_COUNT; ++class) {
			if (device->classes[class])
				class_figures_free(device->classes[class]);
			free(device->classes[class]);
		}
	vec_free(&meter->devices);
}

static void settle(struct depth *depth, uint64_t end)
{
	depth->time += (unsigned __int128)depth->open * end - depth->open_since;
	depth->open_since = (unsigned __int128)depth->open * end;
	depth->stays += depth->open;
}

void meter_settle(struct meter *meter)
{
	vec_for_each(device, &meter->devices)
		for (int class = 0; class < CLASS_COUNT; ++class)
			if (device->classes[class]) {
				settle(&device->classes[class]->bios.depth,
				       meter->window->span.end);
				settle(&device->classes[class]->requests.depth,
				       meter->window->span.end);
			}
}

static struct depth still_open(struct depth depth)
{
	return (struct depth){ .carried = depth.open,
			       .open = depth.open,
			       .open_since = depth.open_since };
}

static void restart_class(struct class_figures *figures)
{
	struct depth bios = still_open(figures->bios.depth),
		     requests = still_open(figures->requests.depth);

	class_figures_free(figures);
	*figures = (struct class_figures){ .bios.depth = bios, .requests.depth = requests };
}

void meter_restart(struct meter *meter)
{
	vec_for_each(device, &meter->devices) {
		struct device_figures next = { .bio_depth = still_open(device->bio_depth),
					       .request_depth = still_open(device->request_depth) };

		for (int class = 0; class < CLASS_COUNT; ++class) {
			next.classes[class] = device->classes[class];
			if (next.classes[class])
				restart_class(next.classes[class]);
		}
		*device = next;
	}
}

static uint32_t peak_of(const struct depth *depth)
{
	return MAX(depth->max, depth->carried);
}

static void add_depth(struct depth *sum, const struct depth *depth)
{
	sum->time += depth->time;
	sum->stays += depth->stays;
	sum->max = MAX(sum->max, peak_of(depth));
}

static void add_layer(struct layer_figures *sum, const struct layer_figures *layer)
{
	sum->completed += layer->completed;
	sum->errors += layer->errors;
	add_depth(&sum->depth, &layer->depth);
	sizes_merge(&sum->sizes, &layer->sizes);
}

static void add_class(struct class_figures *sum, const struct class_figures *figures)
{
	add_layer(&sum->bios, &figures->bios);
	add_layer(&sum->requests, &figures->requests);
	sum->queued += figures->queued;
	sum->bytes += figures->bytes;
	sum->merges += figures->merges;
	sum->splits += figures->splits;
	sum->requeues += figures->requeues;
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		distribution_merge(&sum->phases[phase], &figures->phases[phase]);
}

static void add_partitions(struct device_figures *sum, const struct device_figures *device)
{
	vec_for_each(figures, &device->partitions) {
		struct partition_figures *partition =
			vec_slot(&sum->partitions, figures - device->partitions.at);

		partition->bios += figures->bios;
		for (int class = 0; class_has_sectors(class); ++class)
			partition->bytes[class] += figures->bytes[class];
	}
}

void meter_merge(struct meter *into, const struct meter *from)
{
	for (size_t i = 0; i < from->devices.count; i++) {
		const struct device_figures *device = &from->devices.at[i];
		struct device_figures *sum = vec_slot(&into->devices, i);

		for (int class = 0; class < CLASS_COUNT; ++class)
			if (device->classes[class])
				add_class(class_in(sum, class), device->classes[class]);
		add_depth(&sum->bio_depth, &device->bio_depth);
		add_depth(&sum->request_depth, &device->request_depth);
		for (int outcome = 0; outcome < OUTCOME_COUNT; outcome++)
			sum->outcomes[outcome] += device->outcomes[outcome];
		add_partitions(sum, device);
		sum->flush_queued += device->flush_queued;
		sum->longest_unfinished = MAX(sum->longest_unfinished, device->longest_unfinished);
	}
}

const struct device_figures *meter_device(const struct meter *meter, unsigned device)
{
	return device < meter->devices.count ? &meter->devices.at[device] : &idle_device;
}

const struct class_figures *meter_class(const struct meter *meter, unsigned device,
					enum io_class class)
{
	const struct class_figures *figures = meter_device(meter, device)->classes[class];

	return figures ? figures : &idle_class;
}

void meter_data(const struct meter *meter, unsigned device, struct class_figures *sum)
{
	*sum = (struct class_figures){ 0 };
	for (int class = 0; class_has_sectors(class); ++class)
		add_class(sum, meter_class(meter, device, class));
	sum->bios.depth.max = peak_of(&meter_device(meter, device)->bio_depth);
	sum->requests.depth.max = peak_of(&meter_device(meter, device)->request_depth);
}

bool meter_has_io(const struct meter *meter, unsigned device)
{
	for (int class = 0; class < CLASS_COUNT; ++class)
		if (meter_device(meter, device)->classes[class])
			return true;
	return false;
}

struct load meter_load(const struct meter *meter, unsigned device,
		       const struct class_figures *figures)
{
	struct device_notes notes = tracker_device_notes(meter->scan->tracker, device);
	uint64_t duration = span_length(meter->window->span);
	struct load load = { .is_of_requests = notes.takes_requests };

	load.layer = load.is_of_requests ? &figures->requests : &figures->bios;
	load.stays = &figures->phases[load.is_of_requests ? PHASE_D2C : PHASE_Q2C];
	/* A device without any I/O did complete nothing, and that is known. */
	bool sees_ends = scan_sees_completions(meter->scan, device) || !meter_has_io(meter, device);
	if (!sees_ends && !notes.has_untimed)
		return load;

	uint64_t completed = load.layer->completed;
	load.requests = cell_if(load.is_of_requests || scan_has_sums(meter->scan), completed);
	load.bytes = cell_number(figures->bytes);
	load.errors = cell_if(sees_ends, load.layer->errors);
	load.iops = cell_ratio((double)completed, (double)duration / NS_PER_S);
	load.bytes_per_second = cell_rate(figures->bytes, duration);
	if (!load.layer->depth.stays)
		return load;

	/* An untimed I/O is missing from the mean, and an unmatched one may have stayed in the
	 * maximum. */
	if (load.stays->count >= completed - completed / 100)
		load.depth_mean = cell_ratio((double)load.layer->depth.time, (double)duration);
	if (!meter_device(meter, device)->outcomes[OUTCOME_UNMATCHED] &&
	    !scan_has_sums(meter->scan))
		load.depth_max = cell_number(peak_of(&load.layer->depth));
	return load;
}
