#include "record/watch/tables.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "format/model/event.h"
#include "record/coverage.h"
#include "record/kernel/objects.h"
#include "record/kernel/program_groups.h"

/* Two steps are in a table at once for a moment, and each CPU has rows of its own. */
#define ROWS 2048
#define ROWS_FOR_A_CPU 128

/* Below so many requests in a step, one more program for each costs nothing to speak of. */
#define MANY_REQUESTS 2000

/* A program that had begun before a step was turned has ended by then, unless it was held up. */
#define SETTLING_US 200
#define MOST_SETTLINGS 1000

static const struct program {
	const char *name, *tracepoint;
	unsigned kind;
	int old_arguments; /* 0 if they have never changed */
	bool is_for_bios;
} programs[] = {
	/* An end without its start is harmless, and a start without its end is not. */
	{ "watch_rq_complete", "block_rq_complete", EVENT_COMPLETE, 0, false },
	{ "watch_rq_issue", "block_rq_issue", EVENT_ISSUE, 2, false },
	{ "watch_getrq", "block_getrq", EVENT_GET_REQUEST, 3, false },
	{ "watch_bio_complete", "block_bio_complete", EVENT_COMPLETE, 0, true },
	{ "watch_bio_queue", "block_bio_queue", EVENT_QUEUE, 2, true },
	{ "watch_dirty", "writeback_dirty_folio", EVENT_THROTTLE, 0, false },
	{ "watch_waking", "sched_waking", EVENT_WAIT, 0, false },
};

/* Each has a program called DELETERS and its name, which is left out where the kernel lacks it. */
#define DELETERS "watch_delete_"
static const char *const filesystems[] = { "ext4", "xfs", "btrfs" };

static struct bpf_program *program_of(const struct tables *tables, const struct program *program,
				      const struct kernel *kernel)
{
	bool is_old = program->old_arguments &&
		      kernel_tracepoint_arguments(kernel->btf, program->tracepoint) ==
			      program->old_arguments;
	scoped_free char *name = alloc_printf("%s%s", is_old ? "old_" : "", program->name);

	return bpf_object__find_program_by_name(tables->object, name);
}

static int map_fd(const struct tables *tables, const char *name)
{
	return bpf_map__fd(object_map(tables->object, name));
}

static int take_span(void *context, void *data, size_t size)
{
	if (size == sizeof(struct watch_span))
		*vec_add(&((struct tables *)context)->spans) = *(const struct watch_span *)data;
	return 0;
}

static bool is_wanted(const struct program *program, const struct probes *probes,
		      const struct options *options)
{
	return program->kind == EVENT_WAIT ? !options->no_waits
					   : !program->is_for_bios || probes->may_meet_bios;
}

static int load(struct tables *tables, const struct probes *probes, const struct options *options,
		const struct kernel *kernel, bool with_deleters)
{
	struct bpf_object *object = tables->object =
		object_open(OBJECT_WATCH, probes->is_portable, &probes->settings);
	unsigned per_cpu = ROWS_FOR_A_CPU * MAX(libbpf_num_possible_cpus(), 1);
	struct bpf_program *each;

	object_share_maps(object, probes->block[0]);
	bpf_map__set_max_entries(object_map(object, "watch_rows"), ROWS + per_cpu);
	bpf_map__set_max_entries(object_map(object, "watch_others"), ROWS + per_cpu);
	bpf_object__for_each_program(each, object)
		bpf_program__set_autoload(each, !strcmp(bpf_program__name(each), "watch_clock"));
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
		if (is_wanted(&programs[i], probes, options) &&
		    (each = program_of(tables, &programs[i], kernel)))
			bpf_program__set_autoload(each, true);
	for (size_t i = 0; with_deleters && i < ARRAY_SIZE(filesystems); i++) {
		scoped_free char *name = alloc_printf(DELETERS "%s", filesystems[i]);

		object_choose(object, name, true);
		group_find_targets(object, name);
	}
	group_find_targets(object, "watch_dirty");
	return bpf_object__load(object);
}

static void set_clock(const struct tables *tables)
{
	union bpf_attr request = { 0 };

	request.test.prog_fd =
		bpf_program__fd(bpf_object__find_program_by_name(tables->object, "watch_clock"));
	usleep(SETTLING_US);
	syscall(SYS_bpf, BPF_PROG_TEST_RUN, &request, sizeof(request));
}

static int attach(struct probes *probes, struct bpf_program *program, unsigned kind)
{
	TRY(probes_keep_link(probes, bpf_program__attach(program), program, kind, false));
	probes->attached.at[probes->attached.count - 1].is_of_watch = true;
	return 0;
}

/* One is missed only where a filesystem of its type is recorded. */
static void attach_deleters(const struct tables *tables, struct probes *probes,
			    const struct kernel *kernel, const string_vec *types, bool were_refused,
			    struct trace_info *info)
{
	for (size_t i = 0; i < ARRAY_SIZE(filesystems); i++) {
		scoped_free char *name = alloc_printf(DELETERS "%s", filesystems[i]);
		scoped_free char *what = alloc_printf("who deletes files on %s", filesystems[i]);
		struct bpf_program *program = object_program(tables->object, name, false);
		bool is_loaded = bpf_program__autoload(program);

		if ((!is_loaded || attach(probes, program, EVENT_FILE_UNLINK)) &&
		    coverage_has_type(types, filesystems[i]))
			coverage_note_gap(info, GAP_OTHER, what,
					  is_loaded || were_refused
						  ? "the kernel refuses that program"
						  : kernel_explain_absence(kernel, filesystems[i]));
	}
}

int tables_attach(struct tables *tables, struct probes *probes, const struct options *options,
		  const struct kernel *kernel, const string_vec *types, struct trace_info *info,
		  struct error *err)
{
	int result = load(tables, probes, options, kernel, !options->no_files);
	bool were_deleters_refused = result && !options->no_files;

	if (were_deleters_refused) {
		bpf_object__close(tables->object);
		result = load(tables, probes, options, kernel, false);
	}
	for (size_t i = 0; !result && i < ARRAY_SIZE(programs); i++) {
		struct bpf_program *program = program_of(tables, &programs[i], kernel);

		if (is_wanted(&programs[i], probes, options) &&
		    (!program || bpf_program__autoload(program)))
			result = program ? attach(probes, program, programs[i].kind) : -ENOENT;
	}
	if (!result && !options->no_files)
		attach_deleters(tables, probes, kernel, types, were_deleters_refused, info);
	if (result)
		return fail(err, ENOTSUP,
			    "the kernel refuses the watch's programs: %s; BLKTAPE_DEBUG=1 shows "
			    "the details",
			    strerror(-result));

	void *state = mmap(NULL, sizeof(*tables->state), PROT_READ | PROT_WRITE, MAP_SHARED,
			   map_fd(tables, "watch_state"), 0);
	tables->span_ring =
		ring_buffer__new(map_fd(tables, "watch_spans"), take_span, tables, NULL);
	if (state == MAP_FAILED || !tables->span_ring)
		return fail_errno(err, "cannot map the watch's tables");
	tables->state = state;
	tables->state->alarm_after =
		options->trigger ? MIN(options->trigger, WATCH_NOTABLE_TIME) : WATCH_NOTABLE_TIME;
	for (size_t status = 0; status < ARRAY_SIZE(kernel->status_errors); status++)
		tables->state->is_failure[status] =
			block_error_is_failure(kernel->status_errors[status], 0);
	set_clock(tables);
	if (!tables->state->clock_offset && !options->no_waits)
		coverage_note_gap(info, GAP_OTHER, "the watch's waits",
				  "this kernel does not show its run queues' clocks");
	return 0;
}

void tables_free(struct tables *tables)
{
	ring_buffer__free(tables->span_ring);
	if (tables->state)
		munmap(tables->state, sizeof(*tables->state));
	bpf_object__close(tables->object);
	vec_free(&tables->spans);
}

static void take_rows(int table, uint32_t step, kernel_row_vec *rows)
{
	size_t first = rows->count;

	for (struct watch_key key, *last = NULL; !bpf_map_get_next_key(table, last, &key);
	     last = &key)
		if (key.step != step)
			vec_add(rows)->key = key;
	for (size_t i = first; i < rows->count; i++)
		if (!bpf_map_lookup_elem(table, &rows->at[i].key, &rows->at[i].sums))
			bpf_map_delete_elem(table, &rows->at[i].key);
}

static bool has_older_row_open(const struct tables *tables, uint32_t step)
{
	size_t count = (size_t)MAX(libbpf_num_possible_cpus(), 1) * OPEN_ROWS;
	scoped_free uint32_t *steps = alloc_zeroed(count, sizeof(*steps));

	bpf_map_lookup_elem(map_fd(tables, "watch_open_rows"), &(uint32_t){ 0 }, steps);
	for (size_t i = 0; i < count; i++)
		if (steps[i] && steps[i] != step)
			return true;
	return false;
}

uint64_t tables_turn(struct tables *tables, kernel_row_vec *rows)
{
	uint32_t step = MAX(tables->state->step + 1, 1);
	uint64_t lost_before = tables->lost;

	__atomic_store_n(&tables->state->step, step, __ATOMIC_SEQ_CST);
	set_clock(tables);
	for (int i = 0; i < MOST_SETTLINGS && has_older_row_open(tables, step); i++)
		usleep(SETTLING_US);
	take_rows(map_fd(tables, "watch_rows"), step, rows);
	take_rows(map_fd(tables, "watch_others"), step, rows);
	tables->lost = __atomic_load_n(&tables->state->lost, __ATOMIC_ACQUIRE);
	return tables->lost - lost_before;
}

void tables_choose_programs(struct probes *probes, const kernel_row_vec *rows)
{
	uint64_t requests = 0, misdated = 0;

	vec_for_each(row, rows) {
		requests += row->key.subject == WATCHED_REQUEST ? row->sums.count : 0;
		misdated += row->sums.misdated;
	}

	bool may_rest = requests >= MANY_REQUESTS && misdated <= requests / 100;
	vec_for_each(each, &probes->attached) {
		if (!each->is_of_watch || each->kind != EVENT_ISSUE || may_rest == !each->link)
			continue;
		bpf_link__destroy(each->link);
		each->link = may_rest ? NULL : bpf_program__attach(each->program);
	}
}

int tables_alarm_fd(const struct tables *tables)
{
	return tables->span_ring ? map_fd(tables, "watch_spans") : -1;
}

void tables_take_spans(struct tables *tables)
{
	ring_buffer__consume(tables->span_ring);
}

struct watch_stack tables_stack(const struct tables *tables, uint64_t key)
{
	struct watch_stack stack = { 0 };

	bpf_map_lookup_elem(map_fd(tables, "watch_stacks"), &key, &stack);
	return stack;
}
