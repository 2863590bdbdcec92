#include "record/watch/history.h"

#include <ftw.h>

#include "format/reading/reader.h"
#include "tests/unit/test.h"

#define SIZE MIB
#define OWNERS 6

static struct error err;
static uint64_t disk_use;

static int remove_file(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)place;
	disk_use += type == FTW_F ? status->st_size : 0;
	return remove(path);
}

/* Each owner has one request a second. */
static void keep_for(const char *folder, uint64_t seconds, uint32_t device_number, uint64_t *seed)
{
	scoped(trace_info_free) struct trace_info info = { .host = alloc_string("host"),
							   .source = alloc_string("bpf"),
							   .kernel = alloc_string(""),
							   .machine = alloc_string(""),
							   .options = alloc_string(""),
							   .holds =
								   HOLDS_DECLARATION | HOLDS_SUMS };
	struct history *history;

	assert_int_equal(trace_info_device(&info, device_number, &err), 0);
	device_info_offer_name(info.devices.at, "data");
	assert_int_equal(history_open(folder, SIZE, &info, &history, &err), 0);
	for (uint64_t second = 1; second <= seconds; second++) {
		scoped(step_free) struct step step = { 0 };

		for (int owner = 0; owner < OWNERS; owner++) {
			struct step_row row = {
				&"abcdef"[owner],
				.place = { FLAG_ISSUE, 0, SUBJECT_REQUESTS, CLASS_READ },
				.sums.figures = { 1, .in_flight = random_below(seed, NS_PER_S) }
			};

			step_add(&step, &row);
		}
		assert_int_equal(history_add(history, &step, second * NS_PER_S,
					     (second + 1) * NS_PER_S, 0, &err),
				 0);
	}
	history_close(history);
}

struct found {
	uint64_t requests, rows_of_seconds, rows_of_minutes, time, devices;
};

static struct found read_history(char *folder)
{
	struct reader *reader;
	struct found found = { 0 };
	const struct event *events;

	assert_int_equal(reader_open(&(string_vec){ .at = &folder, .count = 1 },
				     &(struct reader_options){ 0 }, &reader, &err),
			 0);
	for (int count; (count = reader_next(reader, &events, &err)) > 0;)
		for (const struct event *event = events; event < events + count; event++) {
			struct stored_sums sums;

			sums_unpack(event, &sums);
			found.requests += sums.figures.count;
			found.rows_of_seconds += event->duration == NS_PER_S;
			found.rows_of_minutes += event->duration > NS_PER_S;
			if (event_sums_requests(event))
				assert_int_equal(sums.figures.count, event->duration / NS_PER_S);
		}
	assert_false(reader_totals(reader)->damaged);
	found.time = reader_totals(reader)->last_time - reader_totals(reader)->first_time;
	found.devices = reader_info(reader)->devices.count;
	reader_close(reader);
	return found;
}

static struct found keep_and_read(uint64_t seconds)
{
	char folder[] = "/tmp/blktape-test-XXXXXX";
	uint64_t seed = 1;

	assert_non_null(mkdtemp(folder));
	keep_for(folder, seconds, 8 << 20, &seed);

	struct found found = read_history(folder);
	disk_use = 0;
	nftw(folder, remove_file, 4, FTW_DEPTH);
	assert_in_range(disk_use, 1, SIZE);
	assert_int_equal(found.requests, OWNERS * (found.time / NS_PER_S));
	return found;
}

TEST(old_seconds_become_minutes_and_no_total_changes)
{
	struct found found = keep_and_read(4500);

	assert_int_equal(found.time, 4500 * NS_PER_S);
	assert_in_range(found.rows_of_seconds, 100 * OWNERS, 4000 * OWNERS);
	assert_in_range(found.rows_of_minutes, OWNERS, 200 * OWNERS);
}

TEST(the_oldest_minutes_go_when_it_is_full)
{
	assert_in_range(keep_and_read(12000).time, 2000 * NS_PER_S, 11000 * NS_PER_S);
}

TEST(a_renumbered_device_stays_one)
{
	char folder[] = "/tmp/blktape-test-XXXXXX";
	uint64_t seed = 1;

	assert_non_null(mkdtemp(folder));
	keep_for(folder, 1, 8 << 20, &seed);
	keep_for(folder, 2, 259 << 20, &seed);

	struct found found = read_history(folder);
	nftw(folder, remove_file, 4, FTW_DEPTH);
	assert_int_equal(found.devices, 1);
	assert_int_equal(found.requests, 3 * OWNERS);
}

RUN_TESTS(cmocka_unit_test(a_renumbered_device_stays_one),
	  cmocka_unit_test(old_seconds_become_minutes_and_no_total_changes),
	  cmocka_unit_test(the_oldest_minutes_go_when_it_is_full))
