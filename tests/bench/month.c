/* month FOLDER: writes a history of 29 days in minutes and one in seconds, of 4 disks and 50
 * owners. */
#include <stdlib.h>

#include "record/watch/history.h"

#define DISKS 4
#define OWNERS 50
#define DAY (86400 * NS_PER_S)
#define BUCKETS_IN_USE 8

static void add_owner(struct step *step, int owner, enum io_class class, uint64_t seconds)
{
	scoped_free char *comm = alloc_printf("program%d", owner);
	struct step_row row = { comm, "/system.slice/service",
				.place = { FLAG_ISSUE, owner % DISKS, SUBJECT_REQUESTS, class } };
	struct figures *figures = &row.sums.figures;

	for (unsigned bucket = 28; bucket < 28 + BUCKETS_IN_USE; bucket++) {
		row.sums.buckets[bucket] = seconds * (50 + random() % 50);
		figures->count += row.sums.buckets[bucket];
		figures->in_flight += row.sums.buckets[bucket] * quarter_bucket_middle(bucket);
	}
	figures->bytes[class] = 4096 * figures->count;
	figures->times[TIME_QUEUED] = (struct time_sums){ figures->count, figures->in_flight / 50,
							  9000 + random() % 9000 };
	figures->times[TIME_SERVED] =
		(struct time_sums){ figures->count, figures->in_flight, 450000 + random() % 50000 };
	figures->times[TIME_WHOLE] = figures->times[TIME_SERVED];
	figures->times[TIME_WHOLE].sum += figures->times[TIME_QUEUED].sum;
	step_add(step, &row);
}

static int write_month(const char *folder, struct error *err)
{
	struct trace_info info = { .host = "host",
				   .source = "bpf",
				   .kernel = "",
				   .machine = "",
				   .options = "",
				   .holds = HOLDS_DECLARATION | HOLDS_COMPLETIONS | HOLDS_SUMS };
	struct history *history;

	for (int disk = 0; disk < DISKS; disk++)
		TRY(trace_info_device(&info, device_number(8, 16 * disk), err));
	TRY(history_open(folder, 1024 * MIB, &info, &history, err));
	for (uint64_t time = 0, seconds; time < 30 * DAY; time += seconds * NS_PER_S) {
		scoped(step_free) struct step step = { 0 };

		seconds = time < 29 * DAY ? 60 : 1;
		for (int owner = 0; owner < OWNERS; owner++) {
			add_owner(&step, owner, CLASS_READ, seconds);
			add_owner(&step, owner, CLASS_WRITE, seconds);
		}
		TRY(history_add(history, &step, time, time + seconds * NS_PER_S, 0, err));
	}
	history_close(history);
	return 0;
}

int main(int argc, char **argv)
{
	struct error err = { "usage: month FOLDER" };

	if (argc == 2 && !write_month(argv[1], &err))
		return 0;
	fprintf(stderr, "%s\n", err.text);
	return 1;
}
