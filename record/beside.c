#include "record/beside.h"

#include "format/model/names.h"

static uint64_t counters_sectors(const struct counters *counters)
{
	return counters->of[KERNEL_SECTORS_READ] + counters->of[KERNEL_SECTORS_WRITTEN] +
	       counters->of[KERNEL_SECTORS_DISCARDED];
}

static uint64_t counters_milliseconds(const struct counters *counters)
{
	return counters->of[KERNEL_READ_MS] + counters->of[KERNEL_WRITE_MS] +
	       counters->of[KERNEL_DISCARD_MS];
}

static int write_work(struct beside *beside, struct event event, const struct disk_line *before,
		      const struct disk_line *now, struct writer *writer, struct error *err)
{
	uint64_t ios = counters_completed(&now->counters) - counters_completed(&before->counters);

	batch_clear(&beside->payloads);
	event.payload = batch_add_payload(&beside->payloads, now->name, strlen(now->name));
	event.beside_ios = MIN(ios, UINT32_MAX);
	event.beside_sectors = sub_saturating(counters_sectors(&now->counters),
					      counters_sectors(&before->counters));
	event.beside_stay = NS_PER_MS * sub_saturating(counters_milliseconds(&now->counters),
						       counters_milliseconds(&before->counters));
	return writer_add(writer, &event, err);
}

static int by_number(const void *left, const void *right)
{
	return COMPARE(((const struct disk_line *)left)->number,
		       ((const struct disk_line *)right)->number);
}

static const struct disk_line *earlier_line(const struct beside *beside,
					    const struct disk_line *line)
{
	if (!beside->lines.count)
		return NULL;
	return bsearch(line, beside->lines.at, beside->lines.count, sizeof(*line), by_number);
}

int beside_add_reading(struct beside *beside, const disk_line_vec *lines, uint64_t time,
		       struct roster *roster, struct writer *writer, struct error *err)
{
	const struct trace_info *info = roster->info;
	struct event event = { .kind = EVENT_BESIDE,
			       .time = time,
			       .duration = time - beside->time,
			       .task = &no_task,
			       .cpu = NO_CPU };

	if (!trace_info_has_partition(info))
		return 0;
	vec_for_each(line, lines) {
		const struct disk_line *before = earlier_line(beside, line);

		if (!before || trace_info_find_device(info, line->number) >= 0 ||
		    counters_completed(&line->counters) <= counters_completed(&before->counters))
			continue;

		uint32_t disk = sysfs_disk_of(line->number);
		for (size_t i = 0; i < info->devices.count && disk != line->number; i++) {
			event.device = i;
			if (info->devices.at[i].disk == disk && roster_is_present(roster, i))
				TRY(write_work(beside, event, before, line, writer, err));
		}
	}

	beside->time = time;
	beside->lines.count = 0;
	vec_for_each(line, lines)
		*vec_add(&beside->lines) = *line;
	vec_sort(&beside->lines, by_number);
	return 0;
}

void beside_free(struct beside *beside)
{
	vec_free(&beside->lines);
	batch_free(&beside->payloads);
}
