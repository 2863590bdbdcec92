#include "format/model/samples.h"

#include <ctype.h>

#include "format/model/bytes.h"
#include "format/model/limits.h"

#define IS_THREAD (1u << 24)
#define SYSTEM_NUMBERS(sample)                                                                     \
	{                                                                                          \
		&(sample)->memory, &(sample)->memory_available, &(sample)->swap,                   \
			&(sample)->swap_free, &(sample)->load[0], &(sample)->load[1],              \
			&(sample)->load[2], &(sample)->scanned                                     \
	}

struct event task_sample_pack(const struct task_sample *sample, struct batch *batch)
{
	scoped(bytes_free) byte_vec texts = { 0 };

	if (!sample->is_thread) {
		bytes_append(&texts, sample->user, strlen(sample->user) + 1);
		bytes_append(&texts, sample->command_line, strlen(sample->command_line));
	}
	return (struct event){
		.kind = EVENT_TASK_SAMPLE,
		.task = sample->task,
		.sector = sample->resident / KIB,
		.value = sample->cpu_time,
		.detail = sample->start,
		.bytes = sample->parent,
		.id = sample->uid,
		.error = MIN(sample->threads, UINT16_MAX),
		.flags = (uint8_t)sample->state | (uint8_t)sample->priority << 8 |
			 (uint8_t)sample->nice << 16 | (sample->is_thread ? IS_THREAD : 0),
		.payload = texts.count ? batch_add_payload(batch, texts.at, texts.count) : NULL,
		.device = NO_DEVICE,
		.cpu = NO_CPU,
	};
}

struct task_sample task_sample_unpack(const struct event *event, struct names *names)
{
	const char *texts = event->payload ? (const char *)event->payload->data : "";
	size_t size = event->payload ? event->payload->size : 0;
	size_t user_size = MIN(strnlen(texts, size) + 1, size);

	return (struct task_sample){
		.task = event->task,
		.start = event->detail,
		.cpu_time = event->value,
		.resident = event->sector * KIB,
		.parent = event->bytes,
		.uid = event->id,
		.threads = event->error,
		.priority = (int8_t)(event->flags >> 8),
		.nice = (int8_t)(event->flags >> 16),
		.state = (char)(isalpha(event->flags & 0xff) ? event->flags : '?'),
		.is_thread = event->flags & IS_THREAD,
		.user = names_text(names, texts, user_size),
		.command_line = names_text(names, texts + user_size, size - user_size),
	};
}

struct event system_sample_pack(const struct system_sample *sample, struct batch *batch)
{
	const uint64_t *const numbers[] = SYSTEM_NUMBERS(sample);
	scoped(bytes_free) byte_vec packed = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		append_le(&packed, *numbers[i], 8);
	for (size_t i = 0; i < sample->cpus.count && packed.count + 16 <= LIMIT_TEXT; i++) {
		append_le(&packed, sample->cpus.at[i].busy, 8);
		append_le(&packed, sample->cpus.at[i].total, 8);
	}
	return (struct event){ .kind = EVENT_SYSTEM_SAMPLE,
			       .task = &no_task,
			       .value = sample->uptime,
			       .payload = batch_add_payload(batch, packed.at, packed.count),
			       .device = NO_DEVICE,
			       .cpu = NO_CPU };
}

void system_sample_unpack(const struct event *event, struct system_sample *sample)
{
	uint64_t *const numbers[] = SYSTEM_NUMBERS(sample);
	struct cursor in = { 0 };

	if (event->payload)
		in = (struct cursor){ .at = event->payload->data, .left = event->payload->size };
	sample->uptime = event->value;
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		*numbers[i] = cursor_le(&in, 8);
	for (sample->cpus.count = 0; in.left >= 16;) {
		struct cpu_times *cpu = vec_add(&sample->cpus);

		cpu->busy = cursor_le(&in, 8);
		cpu->total = cursor_le(&in, 8);
	}
}
