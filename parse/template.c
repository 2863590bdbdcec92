#include "parse/template.h"

#include <stdio.h>

#include "common/digits.h"
#include "track/io.h"

/* A field, or with letter 0 a byte of text. */
struct part {
	char letter, text;
	bool pad_right, has_width;
	unsigned width;
};

struct template
{
	VEC(struct part) parts;
};

static int compile_escape(char letter, struct part *part, struct error *err)
{
	static const char letters[] = "bnrt\\";
	const char *found = letter ? strchr(letters, letter) : NULL;

	if (!found)
		return fail(err, EINVAL,
			    "a format knows the escapes \\b, \\n, \\r, \\t and \\\\ only");
	part->text = "\b\n\r\t\\"[found - letters];
	return 0;
}

static int compile_field(const char **format, struct part *part, struct error *err)
{
	const char *at = *format;

	part->pad_right = *at == '-';
	at += part->pad_right;
	for (; isdigit((unsigned char)*at); at++) {
		part->has_width = true;
		part->width = 10 * part->width + (*at - '0');
		if (part->width > TEMPLATE_WIDTH_LIMIT)
			return fail(err, EINVAL, "a field can be %d wide at most",
				    TEMPLATE_WIDTH_LIMIT);
	}
	part->letter = *at;
	*format = at + (*at != '\0');
	return 0;
}

int template_compile(const char *format, struct template **compiled, struct error *err)
{
	struct template *template = alloc_one(struct template);
	int result = 0;

	while (!result && *format) {
		struct part part = { .text = *format++ };

		if (part.text == '\\')
			result = compile_escape(*format++, &part, err);
		else if (part.text == '%' && *format)
			result = compile_field(&format, &part, err);
		if (part.letter || !(part.has_width || part.pad_right))
			*vec_add(&template->parts) = part;
	}
	if (result)
		template_destroy(template);
	*compiled = result ? NULL : template;
	return result;
}

void template_destroy(struct template *template)
{
	if (template)
		vec_free(&template->parts);
	free(template);
}

bool template_needs_elapsed(const struct template *template)
{
	vec_for_each(part, &template->parts)
		if (part->letter == 'u')
			return true;
	return false;
}

static void print_text(const struct part *part, const char *text, size_t size, byte_vec *out)
{
	size_t padding = sub_saturating(part->width, size);
	uint8_t *at = bytes_extend(out, size + padding);

	memset(part->pad_right ? at + size : at, part->letter == 't' ? '0' : ' ', padding);
	memcpy(part->pad_right ? at : at + padding, text, size);
}

static void print_string(const struct part *part, const char *text, byte_vec *out)
{
	print_text(part, text, strlen(text), out);
}

static void print_number(const struct part *part, uint64_t number, byte_vec *out)
{
	char text[24 + DIGITS_SLACK];

	print_text(part, text, put_number(text, number) - text, out);
}

static void print_wall_time(const struct part *part, const struct line *line, byte_vec *out)
{
	uint64_t wall = trace_info_wall_time(line->info, line->event->time);
	char text[64] = "-";

	if (wall)
		snprintf(text, sizeof(text), "%s.%06u", text_time_of_day(wall).text,
			 (unsigned)(wall % NS_PER_S / NS_PER_US));
	print_string(part, text, out);
}

/* The low half of the payload's first eight bytes, which for an A is the device it went to. */
static uint32_t payload_number(const struct event *event)
{
	if (event->kind == EVENT_REMAP)
		return remap_to(event);
	return event->kind == EVENT_SPLIT || event->kind == EVENT_UNPLUG ||
			       event->kind == EVENT_UNPLUG_TIMER
		       ? event->value
		       : 0;
}

static bool number_of(char letter, const struct line *line, uint64_t *number)
{
	const struct event *event = line->event;
	uint32_t device = line->info->devices.at[event->device].number;
	static const char letters[] = "ceMmnNpsSTU";
	const uint64_t numbers[] = {
		event->cpu,
		event->error,
		device_major(device),
		device_minor(device),
		event->bytes >> 9,
		event->bytes,
		event->task->tid,
		event->sequence,
		event->sector,
		line->time / NS_PER_S,
		payload_number(event),
	};
	const char *found = strchr(letters, letter);

	if (found)
		*number = numbers[found - letters];
	return found;
}

static void print_field(const struct part *part, const struct line *line, byte_vec *out)
{
	const struct event *event = line->event;
	uint32_t device = line->info->devices.at[event->device].number;
	uint64_t number;
	char rwbs[8];

	switch (part->letter) {
	case 'a':
		print_string(part, kind_of(event)->letter, out);
		break;
	case 'C':
		print_text(part, line->thread->label + 1, line->thread->label_size - 2, out);
		break;
	case 'd':
		print_string(part, event_rwbs(event->flags, event->bytes, rwbs), out);
		break;
	case 'D':
		bytes_printf(out, "%3u,%-3u", device_major(device), device_minor(device));
		break;
	case 'P':
		if (event->flags & FLAG_PASSTHROUGH)
			line_print_payload(event, out);
		break;
	case 't':
		print_number(
			&(struct part){ .letter = 't', .width = part->has_width ? part->width : 9 },
			line->time % NS_PER_S, out);
		break;
	case 'u':
		if (line->elapsed == NO_TIME)
			print_string(part, "-", out);
		else
			print_number(part, line->elapsed / NS_PER_US, out);
		break;
	case 'z':
		print_wall_time(part, line, out);
		break;
	default:
		if (number_of(part->letter, line, &number))
			print_number(part, number, out);
		else
			print_text(part, &part->letter, 1, out);
	}
}

void template_print(const struct template *template, const struct line *line, byte_vec *out)
{
	vec_for_each(part, &template->parts)
		if (part->letter)
			print_field(part, line, out);
		else
			*vec_add(out) = part->text;
}
