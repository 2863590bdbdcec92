#include "record/watch/unseen.h"

#include "common/system.h"
#include "format/model/classes.h"
#include "record/kernel/disk_counters.h"

static bool is_zoned(const struct device_info *device)
{
	scoped_free char *folder = sysfs_folder(device->number);
	scoped_free char *model = folder ? system_read_line("%s/queue/zoned", folder) : NULL;

	return model && strcmp(model, "none") != 0;
}

void unseen_begin(struct unseen *unseen, const struct trace_info *info)
{
	disk_line_vec lines = { 0 };

	usleep(COUNTERS_SETTLE_US);
	diskstats_read(&lines);
	vec_for_each(line, &lines) {
		int index = trace_info_find_device(info, line->number);

		if (index >= 0 && disk_counters_are_of_use(&info->devices.at[index]))
			*vec_slot(&unseen->disks, index) =
				(struct checked_disk){ line->counters, .is_checked = true,
						       .is_zoned =
							       is_zoned(&info->devices.at[index]) };
	}
	vec_free(&lines);
}

/* To the kernel, a request for a flush or for a change of a zone is a write. A watch omits those.
 */
static uint64_t missing_from(const struct checked_disk *disk, const struct counters *now)
{
	uint64_t all = sub_saturating(counters_completed(now), counters_completed(&disk->first));
	uint64_t writes = sub_saturating(now->of[KERNEL_WRITES], disk->first.of[KERNEL_WRITES]);

	if (disk->is_zoned || now->of[KERNEL_FLUSHES] != disk->first.of[KERNEL_FLUSHES])
		writes = sub_saturating(writes, disk->writes);
	else
		writes = 0;
	return sub_saturating(all, writes + disk->writes + disk->others);
}

void unseen_check(struct unseen *unseen, const struct trace_info *info, const disk_line_vec *lines,
		  const struct step *step)
{
	dict_for_each(entry, &step->rows) {
		const struct step_row *row = dict_value(entry);

		if (row->place.subject != SUBJECT_REQUESTS ||
		    row->place.device >= unseen->disks.count)
			continue;

		struct checked_disk *disk = &unseen->disks.at[row->place.device];
		*(row->place.class == CLASS_WRITE ? &disk->writes : &disk->others) +=
			row->sums.figures.count;
	}
	vec_for_each(line, lines) {
		int index = trace_info_find_device(info, line->number);

		if (index < 0 || (size_t)index >= unseen->disks.count ||
		    !unseen->disks.at[index].is_checked)
			continue;

		struct checked_disk *disk = &unseen->disks.at[index];
		uint64_t more = sub_saturating(missing_from(disk, &line->counters), disk->missing);

		disk->missing += more;
		unseen->count += more;
	}
}
