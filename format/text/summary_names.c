/*
 * blkparse's lines have only the numbers of devices, and its closing summary only their names. A
 * lone name goes to the lone device. With several, each goes to the one device that has as many
 * events as the summary says, which takes a pass of its own.
 */
#include "format/text/kernel_words.h"
#include "format/text/text.h"

/* Enough for the summary of a device on a thousand CPUs. */
#define TAIL_SIZE MIB

struct tally {
	uint64_t queued, completed;
};

struct tallies {
	struct dict by_number, by_name;
	struct tally *of_section; /* the summary's for one CPU, or NULL */
};

static void tallies_free(struct tallies *tallies)
{
	dict_free(&tallies->by_number);
	dict_free(&tallies->by_name);
}

static void count_event(struct tallies *tallies, uint32_t number, struct words rest)
{
	for (int before_action = 4; before_action; before_action--)
		take_word(&rest);

	struct words action = take_word(&rest);
	if (!words_are(action, "Q") && !words_are(action, "C") && !words_are(action, "D"))
		return;

	struct tally *tally = dict_slot(&tallies->by_number, &number, sizeof(number));
	tally->queued += *action.at == 'Q';
	tally->completed += *action.at == 'C';
}

/* Of "Reads Queued: 5, 80KiB Writes Queued: 0, 0KiB". */
static uint64_t sum_of_row(struct words row)
{
	uint64_t sum = 0, count;

	for (const char *colon; (colon = words_find(row, ":"));) {
		row.at = colon + 1;
		if (take_number(&row, UINT32_MAX, &count))
			sum += count;
	}
	return sum;
}

static void count_line(struct tallies *tallies, struct words line)
{
	struct words rest = line, name;
	uint32_t number;
	uint64_t cpu;

	if (take_device(&rest, &number))
		count_event(tallies, number, rest);
	else if (take_text(&line, "CPU") && take_number(&line, LIMIT_CPUS, &cpu) &&
		 take_parenthesis(&line, &name))
		tallies->of_section = dict_slot(&tallies->by_name, name.at, words_size(name));
	else if (take_text(&line, "Total (") || take_text(&line, "Throughput"))
		tallies->of_section = NULL;
	else if (tallies->of_section && words_find(line, "Reads Queued:"))
		tallies->of_section->queued += sum_of_row(line);
	else if (tallies->of_section && words_find(line, "Reads Compl"))
		tallies->of_section->completed += sum_of_row(line);
}

static void count_buffer(struct lines *lines, struct tallies *tallies)
{
	for (struct words line;
	     tallies->by_name.entries.count + tallies->by_number.entries.count < LIMIT_DEVICES &&
	     lines_next(lines, &line);)
		count_line(tallies, line);
}

/* From `start` to the end, in a second reading of the file. */
static int count_file(const struct source *source, uint64_t start, struct tallies *tallies,
		      struct error *err)
{
	scoped(input_close) struct input input;

	input_open_again(&source->input, &input);
	input_seek(&input, start);
	do {
		TRY(input_want(&input, 2 * LIMIT_LINE, err));

		struct lines lines = lines_of(&input, text_of(source)->line_end);
		count_buffer(&lines, tallies);

		size_t left = words_size(lines.rest);
		input_consume(&input, input_available(&input) - (left < LIMIT_LINE ? left : 0));
	} while (!input.at_end);
	return 0;
}

/* The only entry with these counts, or NULL. */
static struct dict_entry *only_match(const struct dict *dict, const struct tally *tally)
{
	struct dict_entry *found = NULL;

	dict_for_each(entry, dict) {
		if (memcmp(dict_value(entry), tally, sizeof(*tally)) != 0)
			continue;
		if (found)
			return NULL;
		found = entry;
	}
	return found;
}

static int give_names(struct source *source, const struct tallies *tallies, struct error *err)
{
	bool is_lone = tallies->by_name.entries.count == 1 && tallies->by_number.entries.count == 1;

	dict_for_each(name, &tallies->by_name) {
		struct dict_entry *number =
			is_lone ? tallies->by_number.entries.at[0]
				: only_match(&tallies->by_number, dict_value(name));

		if (!number || !only_match(&tallies->by_name, dict_value(name)))
			continue;

		int device = trace_info_device(&source->trace->info, *(const uint32_t *)number->key,
					       err);
		TRY(source_fail(source, device, err));
		device_info_offer_name(&source->trace->info.devices.at[device], name->key);
	}
	return 0;
}

int summary_names_take(struct source *source, struct error *err)
{
	const struct input *input = &source->input;
	scoped(tallies_free) struct tallies tallies = { .by_number.value_size =
								sizeof(struct tally),
							.by_name.value_size =
								sizeof(struct tally) };
	uint64_t tail = input->packing
				? 0
				: sub_saturating(MIN(input->size, (uint64_t)input->stat.st_size),
						 TAIL_SIZE);

	if (source->dialect != &blkparse_dialect)
		return 0;
	TRY(count_file(source, tail, &tallies, err));
	if (tail && tallies.by_name.entries.count > 1) {
		tallies_free(&tallies);
		tallies.of_section = NULL;
		TRY(count_file(source, 0, &tallies, err));
	}
	return give_names(source, &tallies, err);
}
