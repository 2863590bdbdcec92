#include <stdio.h>

#include "format/model/limits.h"
#include "format/native/decoder.h"
#include "format/native/encoder.h"
#include "format/native/writer.h"
#include "format/reading/reader.h"
#include "tests/unit/test.h"
#include "tests/unit/workload.h"

static void assert_same_task(const struct task *a, const struct task *b)
{
	assert_int_equal(a->tid, b->tid);
	assert_int_equal(a->pid, b->pid);
	assert_int_equal(a->cgroup_id, b->cgroup_id);
	assert_string_equal(a->comm, b->comm);
	assert_string_equal(a->cgroup, b->cgroup);
	assert_string_equal(a->container, b->container);
	assert_int_equal(a->inner_tid, b->inner_tid);
	assert_int_equal(a->inner_pid, b->inner_pid);
}

static void assert_same_event(const struct event *a, const struct event *b)
{
	const uint64_t left[] = { a->time,  a->sector,	 a->value,    a->detail, a->bytes,
				  a->id,    a->sequence, a->flags,    a->device, a->cpu,
				  a->error, a->kind,	 !a->payload, !a->origin };
	const uint64_t right[] = { b->time,  b->sector,	  b->value,    b->detail, b->bytes,
				   b->id,    b->sequence, b->flags,    b->device, b->cpu,
				   b->error, b->kind,	  !b->payload, !b->origin };

	assert_memory_equal(left, right, sizeof(left));
	assert_same_task(a->task, b->task);
	if (a->payload && b->payload)
		assert_memory_equal(a->payload, b->payload, sizeof(*a->payload) + a->payload->size);
	if (a->origin && b->origin) {
		assert_string_equal(a->origin->path, b->origin->path);
		assert_string_equal(a->origin->kernel_stack, b->origin->kernel_stack);
		assert_int_equal(a->origin->inode, b->origin->inode);
		assert_same_task(a->origin->dirtier, b->origin->dirtier);
		assert_same_task(a->origin->other ?: &no_task, b->origin->other ?: &no_task);
		assert_string_equal(a->origin->limit, b->origin->limit);
	}
}

static const char *random_text(uint64_t *seed, struct names *names)
{
	uint64_t bytes = random_magnitude(seed);

	return names_text(names, (const char *)&bytes, sizeof(bytes));
}

/* Often a value that the models predict, and otherwise anything. */
static uint64_t often(uint64_t *seed, uint64_t usual)
{
	return random_below(seed, 3) ? usual : random_magnitude(seed);
}

static struct event random_event(uint64_t *seed, struct workload *world, struct batch *batch)
{
	const struct event *earlier =
		batch->events.count ? &batch->events.at[random_below(seed, batch->events.count)]
				    : &(struct event){ 0 };
	struct task task = { 1 + random_below(seed, 9),
			     often(seed, 1),
			     random_text(seed, &world->names),
			     often(seed, 0),
			     no_name,
			     random_text(seed, &world->names),
			     often(seed, 0),
			     often(seed, 0) };
	struct origin origin = no_origin;
	uint64_t payload = random_magnitude(seed);

	origin.dirtier = names_task(&world->names, &task);
	origin.inode = often(seed, 12);
	origin.path = origin.kernel_stack = task.comm;
	if (!random_below(seed, 3)) {
		origin.other = origin.dirtier;
		origin.limit = task.comm;
	}
	return (struct event){
		.kind = 1 + random_below(seed, EVENT_DRIVER_DATA),
		.sector = often(seed, earlier->sector + 8 * random_below(seed, 3)),
		.value = often(seed, earlier->value),
		.detail = often(seed, 0),
		.bytes = often(seed, 4096),
		.id = often(seed, earlier->id),
		.sequence = often(seed, batch->events.count),
		.flags = often(seed, FLAG_READ),
		.error = often(seed, 0),
		.device = random_below(seed, 2),
		.task = earlier->task && random_below(seed, 4) ? earlier->task : origin.dirtier,
		.origin = random_below(seed, 8) ? NULL : names_origin(&world->names, &origin),
		.payload = random_below(seed, 8)
				   ? NULL
				   : batch_add_payload(batch, &payload, 1 + random_below(seed, 8)),
	};
}

static struct frame encode(const struct workload *world, const struct batch *batch, byte_vec *body)
{
	struct encoder *encoder = encoder_create(&world->info.devices);
	struct compressor compressor = { 0 };
	struct error err;

	/* Nothing of an earlier chunk may show in the next. */
	for (size_t i = batch->events.count; i-- > 0;)
		encoder_add(encoder, &(struct event){ .task = batch->events.at[i].task,
						      .origin = batch->events.at[i].origin,
						      .kind = EVENT_QUEUE,
						      .device = NO_DEVICE });
	assert_int_equal(encoder_finish(encoder, &compressor, body, &err), 0);
	body->count = 0;

	vec_for_each(event, &batch->events)
		encoder_add(encoder, event);
	assert_int_equal(encoder_finish(encoder, &compressor, body, &err), 0);
	encoder_destroy(encoder);
	compressor_free(&compressor);
	return (struct frame){
		.body_size = body->count,
		.event_count = batch->events.count,
		.first_time = batch->events.at[0].time,
		.last_time = batch->events.at[batch->events.count - 1].time,
	};
}

static void fill_randomly(uint64_t seed, size_t count, struct workload *world, struct batch *batch)
{
	for (uint64_t time = 0; batch->events.count < count;) {
		struct event event = random_event(&seed, world, batch);

		event.time = time += random_magnitude(&seed) >> 14;
		*vec_add(&batch->events) = event;
	}
}

TEST(any_events_survive_a_chunk)
{
	for (uint64_t seed = 0; seed < 30; seed++) {
		struct workload world;
		struct batch written = { 0 }, read = { 0 };
		byte_vec body = { 0 };
		struct error err;

		workload_generate(&(struct workload_options){ 0 }, &world);
		fill_randomly(seed, seed ? seed * seed : LIMIT_CHUNK_EVENTS, &world, &written);

		struct frame frame = encode(&world, &written, &body);
		struct decoder *decoder = decoder_create(&world.info, &world.names);
		assert_int_equal(decoder_run(decoder, &frame, body.at, &read, &err), 0);
		assert_int_equal(read.events.count, written.events.count);
		for (size_t i = 0; i < read.events.count; i++)
			assert_same_event(&read.events.at[i], &written.events.at[i]);

		decoder_destroy(decoder);
		batch_free(&written);
		batch_free(&read);
		vec_free(&body);
		workload_free(&world);
	}
}

TEST(a_chunk_with_changed_columns_is_decoded_or_refused)
{
	struct workload world;
	struct batch written = { 0 }, read = { 0 };
	byte_vec body = { 0 };
	uint8_t columns[16384], packed[ZSTD_COMPRESSBOUND(sizeof(columns))];
	size_t refused = 0;
	struct error err;

	workload_generate(&(struct workload_options){ 0 }, &world);
	fill_randomly(7, 20, &world, &written);

	struct frame frame = encode(&world, &written, &body);
	struct decoder *decoder = decoder_create(&world.info, &world.names);
	size_t size = ZSTD_decompress(columns, sizeof(columns), body.at, body.count);

	assert_in_range(size, 1, sizeof(columns));
	for (size_t bit = 0; bit < 8 * size; bit++) {
		columns[bit / 8] ^= 1 << bit % 8;
		frame.body_size = ZSTD_compress(packed, sizeof(packed), columns, size, -5);
		refused += decoder_run(decoder, &frame, packed, &read, &err) < 0;
		batch_clear(&read);
		columns[bit / 8] ^= 1 << bit % 8;
	}
	assert_in_range(refused, size, 8 * size - 1);

	decoder_destroy(decoder);
	batch_free(&written);
	batch_free(&read);
	vec_free(&body);
	workload_free(&world);
}

struct folder {
	char path[32];
	struct outfiles files;
	string_vec names;
};

static int open_in_folder(void *context, unsigned stream, FILE **file, const char **name,
			  struct error *err)
{
	struct folder *folder = context;
	scoped_free char *base = alloc_printf("%s/t", folder->path);

	*name = *vec_add(&folder->names) = member_path(base, stream);
	return outfiles_create(&folder->files, *name, file, err);
}

/* Neighbours are swapped now and then, as interrupts do on a real CPU. */
static void write_disordered(const struct workload *workload, bool split, struct folder *folder)
{
	struct writer *writer;
	struct error err;

	assert_non_null(mkdtemp(strcpy(folder->path, "/tmp/blktape-test-XXXXXX")));
	assert_int_equal(writer_create(&workload->info,
				       &(struct writer_output){ .open = open_in_folder,
								.context = folder,
								.split = split },
				       &writer, &err),
			 0);
	for (size_t i = 0; i + 1 < workload->events.count; i += 2) {
		const struct event *pair = &workload->events.at[i];
		bool swap = i % 1000 == 0;

		writer_advance(writer, pair[0].time);
		assert_int_equal(writer_add(writer, &pair[swap], &err), 0);
		assert_int_equal(writer_add(writer, &pair[!swap], &err), 0);
	}
	assert_int_equal(writer_finish(writer, 0, &err), 0);
	assert_int_equal(outfiles_commit(&folder->files, &err), 0);
	writer_destroy(writer);
	outfiles_free(&folder->files);
}

static void check_time_order(bool split)
{
	struct workload workload;
	struct folder folder = { 0 };
	struct reader *reader;
	const struct event *events;
	size_t read = 0;
	struct error err;

	workload_generate(
		&(struct workload_options){
			.seed = 1, .stories = 16000, .native = true, .drop_every = 100 },
		&workload);
	workload.events.count &= ~(size_t)1;
	write_disordered(&workload, split, &folder);

	assert_int_equal(reader_open(&folder.names, &(struct reader_options){ 0 }, &reader, &err),
			 0);
	for (int count; (count = reader_next(reader, &events, &err)) > 0;)
		for (int i = 0; i < count; i++)
			assert_same_event(&events[i], &workload.events.at[read++]);
	assert_int_equal(read, workload.events.count);
	assert_int_equal(reader_totals(reader)->lost, workload.dropped);
	assert_false(reader_totals(reader)->damaged);

	reader_close(reader);
	vec_for_each(name, &folder.names)
		unlink(*name);
	rmdir(folder.path);
	strings_free(&folder.names);
	workload_free(&workload);
}

TEST(one_file_reads_back_in_time_order)
{
	check_time_order(false);
}

TEST(per_cpu_files_read_back_in_time_order)
{
	check_time_order(true);
}

RUN_TESTS(cmocka_unit_test(any_events_survive_a_chunk),
	  cmocka_unit_test(a_chunk_with_changed_columns_is_decoded_or_refused),
	  cmocka_unit_test(one_file_reads_back_in_time_order),
	  cmocka_unit_test(per_cpu_files_read_back_in_time_order))
