#include "record/translate.h"

#include "bpf/categories.h"
#include "record/devices.h"

#define CROWDED_MEMORY (16 * MIB)

void translator_init(struct translator *translator, struct trace_info *info,
		     const struct kernel *kernel)
{
	*translator = (struct translator){ .info = info, .kernel = kernel };
	tasks_init(&translator->tasks, &translator->names);
}

void translator_free(struct translator *translator)
{
	tasks_free(&translator->tasks);
	names_free(&translator->names);
	ids_free(&translator->ids);
}

bool translator_is_crowded(const struct translator *translator)
{
	return names_memory(&translator->names) > CROWDED_MEMORY;
}

void translator_forget(struct translator *translator)
{
	tasks_forget(&translator->tasks);
	names_free(&translator->names);
}

static void identify(struct translator *translator, const struct block_record *record,
		     struct event *event)
{
	struct id_entry *entry = ids_find(&translator->ids, record->pointer);

	event->id = entry->id;
	if (event->kind != EVENT_COMPLETE) {
		entry->start_time = MAX(entry->start_time, event->time);
		return;
	}

	/* Rings are read in turn, so the start of a short I/O may still be in another. */
	if (record->request_start)
		event->value = record->request_start;
	else
		event->value = entry->start_time > entry->end_time ? entry->start_time
								   : translator->round_start;
	entry->end_time = MAX(entry->end_time, event->time);
}

static void translate_block(struct translator *translator, const struct block_record *record,
			    struct event *event)
{
	event->sector = record->sector;
	event->bytes = record->bytes;
	event->flags = block_categories(event->kind, record->subject, record->opf) |
		       translator->kernel->op_flags[record->opf & OPF_OP_MASK];
	event->error = translator->kernel->status_errors[(uint8_t)record->status];
	event->task = tasks_find(&translator->tasks, &record->task);

	switch (event->kind) {
	case EVENT_QUEUE:
	case EVENT_ISSUE:
	case EVENT_REQUEUE:
	case EVENT_COMPLETE:
		if (record->pointer)
			identify(translator, record, event);
		break;
	default:
		event->value = record->value;
		event->remap_devices = record->remap_devices;
	}
}

int translate(struct translator *translator, const struct record_header *record,
	      struct event *event, struct error *err)
{
	if (unlikely(record->device != translator->last_device_number)) {
		int device = devices_add(translator->info, record->device, err);

		TRY(device);
		translator->last_device = device;
		translator->last_device_number = record->device;
	}
	*event = (struct event){
		.time = record->time,
		.kind = record->kind,
		.device = translator->last_device,
	};
	translate_block(translator, (const struct block_record *)record, event);
	return 0;
}
