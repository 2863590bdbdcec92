#include "analyze/totals.h"

static inline struct class_totals *class_in(struct device_totals *device, enum io_class class)
{
	if (unlikely(!device->classes[class]))
		device->classes[class] = alloc_one(struct class_totals);
	return device->classes[class];
}

static void note_unfinished(struct device_totals *device, uint64_t start)
{
	if (start != NO_TIME && (!device->oldest_unfinished || start < device->oldest_unfinished))
		device->oldest_unfinished = start + 1;
}

static inline void add_phase(struct class_totals *totals, const struct io *io, enum phase phase)
{
	uint64_t duration = io_phase(io, phase);

	if (duration != NO_TIME)
		distribution_add(&totals->phases[phase], duration);
}

void totals_add_io(void *context, const struct io *io)
{
	struct device_totals *device = vec_slot(&((struct totals *)context)->devices, io->device);
	struct class_totals *totals = class_in(device, io->class);
	bool was_queued = io->queue != NO_TIME;

	device->outcomes[io->outcome]++;
	device->flush_queued += was_queued && io->flags & FLAG_FLUSH;
	device->max_bio_depth = MAX(device->max_bio_depth, io->depth);
	totals->bios.count += was_queued;
	totals->bios.max_depth = MAX(totals->bios.max_depth, io->class_depth);
	totals->merges += io->merges;
	totals->splits += io->splits;
	totals->requeues += io->requeues;
	if (likely(io->complete != NO_TIME)) {
		totals->bios.completed++;
		totals->bios.bytes += io->bytes;
		totals->bios.errors += io->error != 0;
	} else if (io->outcome == OUTCOME_CLIPPED) {
		note_unfinished(device, io->queue);
	}

	add_phase(totals, io, PHASE_Q2G);
	add_phase(totals, io, PHASE_G2I);
	add_phase(totals, io, PHASE_Q2M);
	add_phase(totals, io, PHASE_I2D);
	add_phase(totals, io, PHASE_M2D);
	add_phase(totals, io, PHASE_Q2D);
	add_phase(totals, io, PHASE_Q2C);
}

void totals_add_request(void *context, const struct request *request)
{
	struct device_totals *device =
		vec_slot(&((struct totals *)context)->devices, request->device);
	struct class_totals *totals = class_in(device, request->class);
	uint64_t latency = request_latency(request);

	if (unlikely(request->uncounted))
		device->outcomes[request->uncounted]++;
	device->max_request_depth = MAX(device->max_request_depth, request->depth);
	totals->requests.max_depth = MAX(totals->requests.max_depth, request->class_depth);
	totals->requests.bytes += request->bytes_completed;
	if (unlikely(!request->bios))
		totals->requeues += request->requeues;
	if (likely(request->complete != NO_TIME)) {
		totals->requests.count++;
		totals->requests.completed++;
		totals->requests.errors += request->error != 0;
	} else if (request->outcome == OUTCOME_CLIPPED) {
		note_unfinished(device, request->issue);
	}
	if (likely(latency != NO_TIME))
		distribution_add(&totals->phases[PHASE_D2C], latency);
}

static void add_layer(struct layer_totals *sum, const struct layer_totals *layer)
{
	sum->count += layer->count;
	sum->completed += layer->completed;
	sum->bytes += layer->bytes;
	sum->errors += layer->errors;
}

void totals_of_data(const struct device_totals *device, struct class_totals *sum)
{
	*sum = (struct class_totals){ .bios.max_depth = device->max_bio_depth,
				      .requests.max_depth = device->max_request_depth };
	for (int class = 0; class_has_sectors(class); ++class) {
		const struct class_totals *totals = device->classes[class];

		if (!totals)
			continue;
		add_layer(&sum->bios, &totals->bios);
		add_layer(&sum->requests, &totals->requests);
		sum->merges += totals->merges;
		sum->splits += totals->splits;
		sum->requeues += totals->requeues;
		for (int phase = 0; phase < PHASE_COUNT; phase++)
			distribution_merge(&sum->phases[phase], &totals->phases[phase]);
	}
}

void class_totals_free(struct class_totals *totals)
{
	for (int phase = 0; phase < PHASE_COUNT; phase++)
		distribution_free(&totals->phases[phase]);
}

void totals_free(struct totals *totals)
{
	vec_for_each(device, &totals->devices)
		for (int class = 0; class < CLASS_COUNT; ++class) {
			if (device->classes[class])
				class_totals_free(device->classes[class]);
			free(device->classes[class]);
		}
	vec_free(&totals->devices);
}
