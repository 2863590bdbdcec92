#include "tests/unit/test.h"
#include "tests/unit/workload.h"
#include "track/tracker.h"

#define SEEDS 20

struct check {
	const struct workload *workload;
	struct dict by_start; /* the index + 1 of each true bio */
	VEC(bool) is_timed;
	size_t outcomes[OUTCOME_COUNT], requests;
};

static void check_io(void *context, const struct io *io)
{
	struct check *check = context;

	check->outcomes[io->outcome]++;
	if (io->outcome != OUTCOME_DONE)
		return;

	struct dict_entry *entry = dict_find(&check->by_start, &io->queue, sizeof(io->queue));
	assert_non_null(entry);

	size_t index = *(size_t *)dict_value(entry);
	const struct true_bio *truth = &check->workload->bios.at[index];

	assert_false(check->is_timed.at[index]);
	check->is_timed.at[index] = true;
	assert_int_equal(io->complete, truth->complete);
	assert_int_equal(io->bytes, truth->bytes);
	assert_int_equal(io->device, truth->device);
	if (!truth->is_touched) {
		assert_int_equal(io->queue, truth->queue);
		assert_int_equal(io->steps.issue, truth->issue);
		assert_ptr_equal(io->owner.task, truth->owner);
	}
}

static void check_request(void *context, const struct request *request)
{
	struct check *check = context;

	check->outcomes[request->uncounted] += request->uncounted != OUTCOME_DONE;
	check->requests += request->outcome == OUTCOME_DONE && class_has_sectors(request->class);
}

/* A bio that is timed has its true times; returns how many are not. */
static size_t track(const struct workload_options *options, const struct workload *workload,
		    struct check *check)
{
	*check = (struct check){ .workload = workload, .by_start.value_size = sizeof(size_t) };
	vec_for_each(bio, &workload->bios) {
		*(size_t *)dict_slot(&check->by_start, &bio->queue, 8) = bio - workload->bios.at;
		*(size_t *)dict_slot(&check->by_start, &bio->remap, 8) = bio - workload->bios.at;
		*vec_add(&check->is_timed) = false;
	}

	struct tracker *tracker = tracker_create(
		&workload->info, &(struct tracker_options){ .losses_are_known = options->native },
		&(struct tracker_sink){
			.io = check_io, .request = check_request, .context = check });
	vec_for_each(event, &workload->events)
		tracker_add(tracker, event);
	tracker_finish(tracker);
	assert_int_equal(tracker_selected_in_flight(tracker), 0);
	tracker_destroy(tracker);

	size_t untimed = 0;
	vec_for_each(is_timed, &check->is_timed)
		untimed += !*is_timed;
	dict_free(&check->by_start);
	vec_free(&check->is_timed);
	return untimed;
}

static void check_whole_traces(bool native)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct workload_options options = { .seed = seed,
						    .stories = 3200,
						    .native = native };
		struct workload workload;
		struct check check;

		workload_generate(&options, &workload);
		assert_int_equal(track(&options, &workload, &check), 0);
		assert_int_equal(check.outcomes[OUTCOME_DONE], workload.bios.count);
		assert_int_equal(
			check.outcomes[OUTCOME_CLIPPED] + check.outcomes[OUTCOME_UNMATCHED], 0);
		assert_int_equal(check.requests, workload.requests);
		workload_free(&workload);
	}
}

static void check_lossy_traces(bool native, size_t untimed_per_drop)
{
	for (uint64_t seed = 1; seed <= SEEDS; seed++) {
		struct workload_options options = {
			.seed = seed, .stories = 6400, .native = native, .drop_every = 200
		};
		struct workload workload;
		struct check check;

		workload_generate(&options, &workload);
		size_t untimed = track(&options, &workload, &check);

		assert_in_range(untimed, 1, untimed_per_drop * workload.dropped);
		/*
		 * A bio whose Q was dropped is not known to exist, but its request shows the gap.
		 */
		assert_true(check.outcomes[OUTCOME_UNMATCHED] + check.outcomes[OUTCOME_CLIPPED] +
				    workload.dropped / 8 >=
			    untimed);
		workload_free(&workload);
	}
}

TEST(classic_events_give_every_true_time)
{
	check_whole_traces(false);
}

TEST(native_events_give_every_true_time)
{
	check_whole_traces(true);
}

TEST(a_silent_drop_costs_only_its_own_bios)
{
	check_lossy_traces(false, 2);
}

TEST(a_recorded_loss_costs_what_was_in_flight)
{
	check_lossy_traces(true, 100);
}

static void count_outcome(void *context, const struct io *io)
{
	((size_t *)context)[io->outcome]++;
}

TEST(bios_that_never_end_are_given_up)
{
	scoped(trace_info_free) struct trace_info info = { 0 };
	size_t outcomes[OUTCOME_COUNT] = { 0 };

	trace_info_device(&info, device_number(8, 0), &(struct error){ 0 });

	struct tracker *tracker =
		tracker_create(&info, &(struct tracker_options){ 0 },
			       &(struct tracker_sink){ .io = count_outcome, .context = outcomes });
	struct event event = {
		.kind = EVENT_COMPLETE, .bytes = 4096, .flags = FLAG_READ, .task = &no_task
	};

	tracker_add(tracker, &event);
	event.kind = EVENT_QUEUE;
	for (event.time = 1; event.time <= 2 * LIMIT_IN_FLIGHT; event.time++) {
		event.sector = event.time % 2 ? 0 : 8 * event.time;
		tracker_add(tracker, &event);
	}
	assert_in_range(tracker_selected_in_flight(tracker), LIMIT_IN_FLIGHT / 2, LIMIT_IN_FLIGHT);
	assert_int_equal(outcomes[OUTCOME_UNMATCHED] + tracker_selected_in_flight(tracker),
			 2 * LIMIT_IN_FLIGHT);
	tracker_destroy(tracker);
}

static void check_order(void *context, const struct io *io)
{
	(void)context;
	assert_true(io->outcome != OUTCOME_DONE || io->queue <= io->complete);
}

TEST(any_sequence_of_events_is_survived)
{
	uint64_t seed = 1;
	struct workload devices;

	workload_generate(&(struct workload_options){ 0 }, &devices);
	for (int round = 0; round < 40; round++) {
		struct tracker *tracker = tracker_create(
			&devices.info, &(struct tracker_options){ .losses_are_known = round % 2 },
			&(struct tracker_sink){ .io = check_order });

		for (uint64_t i = 0; i < 20000; i++)
			tracker_add(tracker,
				    &(struct event){
					    .kind = random_below(&seed, 500)
							    ? 1 + random_below(&seed, EVENT_REMAP)
							    : EVENT_LOSS,
					    .time = i * 1000 + random_below(&seed, 1500),
					    .sector = 4 * random_below(&seed, 12),
					    .bytes = 2048 * random_below(&seed, 5),
					    .value = 4 * random_below(&seed, 12),
					    .remap_devices =
						    devices.info.devices.at[random_below(&seed, 2)]
							    .number
						    << 32,
					    .flags = random_bits(&seed) & random_bits(&seed) >> 1 &
						     (FLAG_WRITE | FLAG_FLUSH | FLAG_FUA | FLAG_FS),
					    .id = round % 2 ? random_below(&seed, 6) : 0,
					    .device = random_below(&seed, 2),
					    .cpu = random_below(&seed, 2),
					    .task = &no_task,
				    });
		tracker_finish(tracker);
		assert_int_equal(tracker_selected_in_flight(tracker), 0);
		tracker_destroy(tracker);
	}
	workload_free(&devices);
}

RUN_TESTS(cmocka_unit_test(classic_events_give_every_true_time),
	  cmocka_unit_test(native_events_give_every_true_time),
	  cmocka_unit_test(a_silent_drop_costs_only_its_own_bios),
	  cmocka_unit_test(a_recorded_loss_costs_what_was_in_flight),
	  cmocka_unit_test(bios_that_never_end_are_given_up),
	  cmocka_unit_test(any_sequence_of_events_is_survived))
