/* A row of a log is a request: a D, and a C if the log tells how long it took. */
#include "format/text/text.h"

/* A log names its devices and does not number them. Linux leaves this major for local use. */
#define LOG_MAJOR 240

#define NAME_LIMIT 4096

static void append_words(byte_vec *out, struct words words)
{
	bytes_append(out, words.at, MIN(words_size(words), NAME_LIMIT));
}

static int add_device(struct source *source, const byte_vec *name, struct error *err)
{
	struct trace_info *info = &source->trace->info;
	int index = trace_info_device(info, device_number(LOG_MAJOR, info->devices.count), err);

	TRY(source_fail(source, index, err));

	scoped_free char *title =
		alloc_printf("%s%.*s", source->dialect->device_prefix, (int)name->count,
			     name->count ? (char *)name->at : "");
	device_info_offer_name(&info->devices.at[index], title);
	return index;
}

int log_device(struct source *source, const struct statement *statement, struct error *err)
{
	struct text_trace *trace = text_trace_of(source);
	byte_vec *name = &trace->name;

	if (statement->device_number)
		return kernel_device(source, statement->device_number, err);
	name->count = 0;
	vec_reserve(name, 1);
	if (words_size(statement->host)) {
		append_words(name, statement->host);
		*vec_add(name) = '_';
	}
	append_words(name, statement->device_name);
	/* Where rows name no device, each file is one. */
	if (!name->count && text_of(source)->place)
		bytes_printf(name, "%zu", text_of(source)->place + 1);

	size_t known = trace->log_devices.entries.count;
	uint32_t index = dict_add(&trace->log_devices, name->at, name->count)->index;
	if (index == known)
		TRY(add_device(source, name, err));
	return text_claim_device(source, (int)index, err);
}

int log_event_add(struct source *source, const struct statement *statement, struct batch *starts,
		  struct batch *ends, struct error *err)
{
	struct text_trace *trace = text_trace_of(source);
	int device = log_device(source, statement, err);

	TRY(device);

	struct event *event = vec_add(&starts->events);
	struct text_device *known = vec_slot(&trace->devices, device);
	uint32_t *sequence = vec_slot(&known->sequences, 0);
	uint64_t slack = statement->offset % 512;

	trace->last_id = trace->last_id % UINT32_MAX + 1;
	*event = statement->event;
	event->kind = EVENT_ISSUE;
	event->flags |= FLAG_ISSUE | (event->flags & FLAG_PASSTHROUGH ? 0 : FLAG_FS);
	event->sector = statement->offset / 512;
	event->bytes = statement->size ? roundup(slack + statement->size, 512) : 0;
	event->sequence = ++*sequence;
	event->task = source->dialect->names_tasks ? text_task_of(source, statement) : &no_task;
	event->device = device;
	text_of(source)->widened += event->bytes != statement->size;

	/* A moment on the border of two seconds would count towards the earlier one. */
	if (source->dialect->has_whole_seconds && event->time > trace->first_time)
		event->time++;
	if (statement->response == NO_RESPONSE) {
		event->flags |= FLAG_SUBMISSION_ONLY;
		return 0;
	}
	event->id = trace->last_id;

	struct event *end = vec_add(&ends->events);
	*end = *event;
	end->kind = EVENT_COMPLETE;
	end->sequence = ++*sequence;
	end->flags = (event->flags & ~FLAG_ISSUE) | FLAG_COMPLETE;
	end->time += MAX(statement->response, 1);
	return 0;
}
