#include "record/readings.h"

#include <sys/timerfd.h>

#include "common/program.h"
#include "common/system.h"
#include "common/text.h"
#include "format/model/contents.h"
#include "format/model/limits.h"
#include "format/model/names.h"
#include "record/kernel/clock.h"
#include "record/names/storage.h"

/* Every second flush. */
#define PERIOD (900 * NS_PER_MS)

#define SMALLEST_STEP NS_PER_MS

static const struct {
	const char *type, *lacks;
} probed_modules[] = {
	{ "ext4", "its journal's commits" },
	{ "xfs", "its log forces" },
	{ "btrfs", "its operations and file names" },
};

static unsigned find_absent_modules(void)
{
	unsigned absent = 0;

	for (size_t i = 0; i < ARRAY_SIZE(probed_modules); i++) {
		scoped_free char *folder = alloc_printf("/sys/fs/%s", probed_modules[i].type);

		if (access(folder, F_OK))
			absent |= 1u << i;
	}
	return absent;
}

/* A timer that never expires, and is cancelled by each step. */
static void await_step(const struct readings *readings)
{
	timerfd_settime(readings->clock_steps, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			&(struct itimerspec){ .it_value.tv_sec = UINT32_MAX }, NULL);
}

void readings_init(struct readings *readings, struct roster *roster, struct writer *writer,
		   bool reads_counters)
{
	*readings = (struct readings){ roster, writer, reads_counters,
				       .clock_steps = timerfd_create(CLOCK_REALTIME,
								     TFD_NONBLOCK | TFD_CLOEXEC) };
	if (trace_holds(roster->info, HOLDS_PATHS))
		readings->absent_modules = find_absent_modules();
	await_step(readings);
}

void readings_free(struct readings *readings)
{
	if (!readings->roster)
		return;
	close_indirect(&readings->clock_steps);
	vec_free(&readings->devices);
	batch_free(&readings->payloads);
	beside_free(&readings->beside);
}

static int write_change(struct readings *readings, enum change change, unsigned device,
			const char *text, struct error *err)
{
	batch_clear(&readings->payloads);

	struct event event = { .kind = EVENT_CHANGE,
			       .time = kernel_now(),
			       .change = change,
			       .task = &no_task,
			       .payload =
				       batch_add_payload(&readings->payloads, text, strlen(text)),
			       .device = device,
			       .cpu = NO_CPU };
	return writer_add(readings->writer, &event, err);
}

int readings_clock(struct readings *readings, struct error *err)
{
	struct trace_info *info = readings->roster->info;

	await_step(readings);

	uint64_t now = kernel_now(), wall = clock_now(CLOCK_REALTIME);
	uint64_t expected = trace_info_wall_time(info, now);
	uint64_t step = MAX(wall, expected) - MIN(wall, expected);

	if (step < SMALLEST_STEP)
		return 0;
	if (info->clock_steps.count < 2 * LIMIT_CLOCK_STEPS) {
		*vec_add(&info->clock_steps) = now;
		*vec_add(&info->clock_steps) = wall;
	}

	scoped_free char *text = alloc_printf("%s by %s", wall > expected ? "forward" : "back",
					      text_duration(step).text);
	return write_change(readings, CHANGE_CLOCK, NO_DEVICE, text, err);
}

static bool is_recorded(const struct trace_info *info, const struct mounts *mounts,
			const struct mount *mount)
{
	u64_vec numbers = { 0 };
	bool is_found = false;

	/* Each container brings an overlay, which is no news about the storage. */
	if (strcmp(mount->type, "overlay") != 0)
		storage_of_mount(&mounts->own, mount, &numbers);
	vec_for_each(number, &numbers)
		vec_for_each(device, &info->devices)
			is_found |= device_is_or_holds(device, *number);
	vec_free(&numbers);
	return is_found;
}

/* The programs for a filesystem's own structures were left out if its module was not there. */
static void warn_of_late_module(struct readings *readings, const struct mount *mount)
{
	for (size_t i = 0; i < ARRAY_SIZE(probed_modules); i++) {
		if (!(readings->absent_modules & 1u << i) ||
		    strcmp(mount->type, probed_modules[i].type) != 0)
			continue;
		readings->absent_modules &= ~(1u << i);
		program_say(
			"warning: %s was loaded after the recording began, so the trace lacks %s; "
			"start again to get them",
			mount->type, probed_modules[i].lacks);
	}
}

int readings_mounts(struct readings *readings, struct mounts *mounts, struct error *err)
{
	uint64_t now = kernel_now();

	mounts_refresh(mounts, now);
	vec_for_each(mount, &mounts->own.mounts) {
		/* A further mount of a filesystem is no change to it. */
		if ((mount->noticed != now && mount->gone != now) ||
		    mount_table_has_throughout(&mounts->own, mount->filesystem, now) ||
		    !is_recorded(readings->roster->info, mounts, mount))
			continue;

		scoped_free char *text = alloc_printf(
			"%u,%u on %s", device_major(mount->filesystem),
			device_minor(mount->filesystem), *mount->target ? mount->target : "/");
		if (mount->noticed == now)
			warn_of_late_module(readings, mount);
		TRY(write_change(readings, mount->gone == now ? CHANGE_UNMOUNT : CHANGE_MOUNT,
				 NO_DEVICE, text, err));
	}
	return 0;
}

static bool have_same_partitions(const struct device_info *a, const struct device_info *b)
{
	if (a->partitions.count != b->partitions.count)
		return false;
	for (size_t i = 0; i < a->partitions.count; i++)
		if (a->partitions.at[i].start_sector != b->partitions.at[i].start_sector ||
		    a->partitions.at[i].sectors != b->partitions.at[i].sectors)
			return false;
	return true;
}

static const struct partition_info *find_reduced(const struct device_info *before,
						 const struct device_info *now)
{
	vec_for_each(old, &before->partitions) {
		const struct partition_info *same = device_partition_at(now, old->start_sector);

		if (!same || same->number != old->number ||
		    same->start_sector != old->start_sector || same->sectors < old->sectors ||
		    strcmp(same->name, old->name) != 0)
			return old;
	}
	return NULL;
}

/* The trace's description becomes the latest. A device that is being removed keeps its last. */
static int follow_layout(struct readings *readings, unsigned index, struct error *err)
{
	struct device_info *known = &readings->roster->info->devices.at[index];
	scoped(device_info_free) struct device_info now = { .number = known->number };

	sysfs_describe_layout(&now);
	if (!now.sectors)
		return 0;
	if (now.label && known->label && strcmp(now.label, known->label) != 0) {
		scoped_free char *text = alloc_printf("%s is now %s", known->label, now.label);

		TRY(write_change(readings, CHANGE_RENAME, index, text, err));
	}
	const struct partition_info *reduced = find_reduced(known, &now);
	if (reduced) {
		scoped_free char *text =
			alloc_printf("%s has shrunk, moved or gone", reduced->name);

		TRY(write_change(readings, CHANGE_PARTITIONS, index, text, err));
	} else if (now.sectors != known->sectors || !have_same_partitions(&now, known)) {
		scoped_free char *text =
			alloc_printf("%s has %s and %zu partitions", known->name,
				     text_size(now.sectors << 9).text, now.partitions.count);

		TRY(write_change(readings, CHANGE_RESIZE, index, text, err));
	}

	struct device_info before = *known;
	known->sectors = now.sectors;
	known->label = now.label;
	known->partitions = now.partitions;
	now.label = before.label;
	now.partitions = before.partitions;
	return 0;
}

/* With iostats off, a device's counters stand still. */
static bool keeps_counters(const struct device_info *device)
{
	scoped_free char *folder = sysfs_folder(device->disk ? device->disk : device->number);
	scoped_free char *iostats = folder ? system_read_line("%s/queue/iostats", folder) : NULL;

	/* Most bio-based drivers count whatever it says. */
	return !iostats || *iostats != '0' || !device->scheduler;
}

static int meet(struct readings *readings, unsigned index, struct error *err)
{
	const struct device_info *device = &readings->roster->info->devices.at[index];

	readings->devices.at[index] =
		(struct device_readings){ .was_met = true, .is_counted = keeps_counters(device) };
	if (!device->generation)
		return 0;

	scoped_free char *text = alloc_printf("the number is now that of %s", device_title(device));
	return write_change(readings, CHANGE_REPLACEMENT, index, text, err);
}

static int write_counters(struct readings *readings, struct event reading,
			  const struct counters *counters, struct error *err)
{
	batch_clear(&readings->payloads);
	reading.payload = counters_pack(counters, &readings->payloads);
	return writer_add(readings->writer, &reading, err);
}

static bool has_progressed(const struct counters *before, const struct counters *now)
{
	return !before->of[KERNEL_IN_FLIGHT] ||
	       counters_completed(now) != counters_completed(before);
}

static int take_lines(struct readings *readings, const disk_line_vec *lines, struct event reading,
		      bool is_edge, struct error *err)
{
	u64_vec busy = { 0 };
	int result = 0;

	vec_for_each(line, lines) {
		if (trace_info_find_device(readings->roster->info, line->number) < 0)
			continue;

		int index = roster_find(readings->roster, line->number, 0, err);
		struct device_readings *device = vec_slot(&readings->devices, index);

		if (!device->last_progress || has_progressed(&device->stored, &line->counters))
			device->last_progress = reading.time;
		if (!line->counters.of[KERNEL_IN_FLIGHT])
			device->last_idle = reading.time;
		if ((!is_edge &&
		     !memcmp(&device->stored, &line->counters, sizeof(device->stored))) ||
		    !roster_is_present(readings->roster, index))
			continue;
		device->stored = line->counters;
		reading.device = *vec_add(&busy) = index;
		if (result >= 0 && device->is_counted)
			result = write_counters(readings, reading, &line->counters, err);
	}
	/* Afterwards, so that the events stay in time order. */
	vec_for_each(index, &busy)
		if (result >= 0)
			result = follow_layout(readings, *index, err);
	vec_free(&busy);
	return result;
}

int readings_devices(struct readings *readings, bool is_edge, struct error *err)
{
	struct event reading = { .kind = EVENT_COUNTERS, .task = &no_task, .cpu = NO_CPU };
	disk_line_vec lines = { 0 };

	if (!readings->reads_counters || (!is_edge && kernel_now() < readings->read_at + PERIOD))
		return 0;
	for (size_t i = 0; i < readings->roster->info->devices.count; i++)
		if (!vec_slot(&readings->devices, i)->was_met)
			TRY(meet(readings, i, err));

	reading.time = kernel_now();
	diskstats_read(&lines);
	reading.duration = kernel_now() - reading.time;
	readings->read_at = reading.time;

	int result = beside_add_reading(&readings->beside, &lines, reading.time, readings->roster,
					readings->writer, err);
	if (result >= 0)
		result = take_lines(readings, &lines, reading, is_edge, err);
	vec_free(&lines);
	return result;
}
