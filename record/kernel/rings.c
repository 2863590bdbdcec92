#include "record/kernel/rings.h"

#include <sys/mman.h>
#include <sys/syscall.h>

#include "record/kernel/objects.h"
#include "record/names/host.h"

#define DEFAULT_SIZE (8 * MIB)
#define DEFAULT_TOTAL (256 * MIB) /* on many CPUs the default shrinks, down to SMALL_SIZE */
#define SMALL_SIZE MIB
#define MINIMUM_SIZE (2 * (uint64_t)RING_MAX_RECORD)
#define MAXIMUM_SIZE (256 * MIB)
#define MAXIMUM_TOTAL (2 * GIB)

/* A slot is in use for about a microsecond, unless its writer has been interrupted. */
#define WRITER_POLLS 1000

int rings_plan(struct rings *rings, uint64_t wanted_size, struct error *err)
{
	u64_vec present = { 0 };

	TRY(host_cpus("present", &present, err));
	rings->count = present.count ? present.at[present.count - 1] + 1 : 1;
	vec_free(&present);

	rings->size = wanted_size ? MINIMUM_SIZE : DEFAULT_SIZE;
	while (rings->size < wanted_size)
		rings->size *= 2;
	while (!wanted_size && rings->size > SMALL_SIZE &&
	       rings->size * rings->count > DEFAULT_TOTAL)
		rings->size /= 2;

	if (wanted_size &&
	    (rings->size > MAXIMUM_SIZE || rings->size * rings->count > MAXIMUM_TOTAL))
		return fail(err, E2BIG,
			    "a ring can hold %s, and all of them together %s; lower -b or -n",
			    text_size(MAXIMUM_SIZE).text, text_size(MAXIMUM_TOTAL).text);
	return 0;
}

bool rings_shrink(struct rings *rings)
{
	if (rings->size <= SMALL_SIZE)
		return false;
	rings->size /= 2;
	return true;
}

void rings_lay_out(struct rings *rings, bool has_queues, struct settings *settings)
{
	settings->ring_size = has_queues ? (uint64_t)RING_SLOTS * RING_MAX_RECORD : rings->size;
	settings->queue_size = rings->size;
	rings->stride = RING_RECORDS_OFFSET + settings->ring_size + RING_MAX_RECORD;
}

void rings_size_maps(const struct rings *rings, struct bpf_object *object)
{
	bpf_map__set_value_size(object_map(object, "rings"), rings->stride);
	bpf_map__set_max_entries(object_map(object, "rings"), rings->count);
	if (object_map(object, "queues"))
		bpf_map__set_max_entries(object_map(object, "queues"), rings->count);
}

/* A busy CPU must not keep a pass from ending. What was there when it began fits the limit. */
static int take_record(void *context, void *record, size_t size)
{
	struct ring_queue *queue = context;

	bytes_append(&queue->taken, record, size);
	return queue->taken.count < queue->limit ? 0 : -EAGAIN;
}

static int make_queues(struct rings *rings, int table, struct error *err)
{
	/* libbpf's own call for this has had three names. */
	union bpf_attr wanted;

	memset(&wanted, 0, sizeof(wanted));
	wanted.map_type = BPF_MAP_TYPE_RINGBUF;
	wanted.max_entries = MAX(rings->size, (uint64_t)getpagesize());
	rings->queues = alloc_zeroed(rings->count, sizeof(*rings->queues));
	for (uint32_t cpu = 0; cpu < rings->count; cpu++) {
		struct ring_queue *queue = &rings->queues[cpu];

		queue->limit = wanted.max_entries;
		queue->fd = (int)syscall(SYS_bpf, BPF_MAP_CREATE, &wanted, sizeof(wanted));
		if (queue->fd >= 0 && !bpf_map_update_elem(table, &cpu, &queue->fd, BPF_ANY))
			queue->reader = ring_buffer__new(queue->fd, take_record, queue, NULL);
		if (!queue->reader)
			return fail_errno(err, "cannot make a ring of %s for CPU %u",
					  text_size(rings->size).text, cpu);
	}
	return 0;
}

static int ignore_ring(void *context, void *data, size_t size)
{
	(void)context, (void)data, (void)size;
	return 0;
}

static void *map_shared(const struct bpf_map *map, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int rings_map(struct rings *rings, const struct bpf_object *object, struct error *err)
{
	const struct bpf_map *queues = object_map(object, "queues");

	rings->memory = map_shared(object_map(object, "rings"), rings->count * rings->stride);
	if (rings->memory)
		rings->switches =
			map_shared(object_map(object, "switches"), sizeof(*rings->switches));
	if (rings->switches)
		rings->doorbell = ring_buffer__new(bpf_map__fd(object_map(object, "doorbell")),
						   ignore_ring, NULL, NULL);
	if (!rings->doorbell)
		return fail_errno(err, "cannot map the kernel's rings");
	return queues ? make_queues(rings, bpf_map__fd(queues), err) : 0;
}

void rings_unmap(struct rings *rings)
{
	for (size_t cpu = 0; rings->queues && cpu < rings->count; cpu++) {
		struct ring_queue *queue = &rings->queues[cpu];

		ring_buffer__free(queue->reader);
		vec_free(&queue->taken);
		if (queue->fd > 0)
			close(queue->fd);
	}
	free(rings->queues);
	ring_buffer__free(rings->doorbell);
	if (rings->memory && rings->switches)
		munmap(rings->switches, sizeof(*rings->switches));
	if (rings->memory)
		munmap(rings->memory, rings->count * rings->stride);
}

int rings_doorbell_fd(const struct rings *rings)
{
	return rings->doorbell ? ring_buffer__epoll_fd(rings->doorbell) : -1;
}

void rings_silence_doorbell(struct rings *rings)
{
	ring_buffer__consume(rings->doorbell);
}

static bool has_writer(const struct ring_control *control)
{
	for (int slot = 0; slot < RING_SLOTS; slot++)
		for (int polls = 0; __atomic_load_n(&control->writers[slot], __ATOMIC_ACQUIRE);
		     polls++)
			if (polls == WRITER_POLLS)
				return true;
	return false;
}

struct ring_pass ring_begin(const struct rings *rings, size_t cpu)
{
	struct ring_control *control = ring_control_of(rings, cpu);

	if (!rings->queues)
		return (struct ring_pass){
			.control = control,
			.records = (uint8_t *)control + RING_RECORDS_OFFSET,
			.mask = rings->size - 1,
			.position = control->tail,
			.end = __atomic_load_n(&control->head, __ATOMIC_ACQUIRE),
		};

	/* Once a slot has been free, all that was stamped in it earlier is in the queue. */
	struct ring_pass pass = { .mask = UINT64_MAX, .has_writer = has_writer(control) };
	struct ring_queue *queue = &rings->queues[cpu];
	control->tail = __atomic_load_n(&control->head, __ATOMIC_RELAXED);
	queue->taken.count = 0;
	ring_buffer__consume(queue->reader);
	pass.records = queue->taken.at;
	pass.end = queue->taken.count;
	return pass;
}

void ring_release(struct ring_pass *pass)
{
	if (!pass->control)
		return;

	uint64_t size = pass->mask + 1;
	uint64_t start = pass->control->tail & pass->mask;
	uint64_t end = start + (pass->position - pass->control->tail);

	/* A record that ran past the end used the spare room there, and not the ring's start. */
	if (end >= size) {
		memset(pass->records + start, 0, size + RING_MAX_RECORD - start);
		start = 0;
		end -= size;
	}
	memset(pass->records + start, 0, end - start);
	__atomic_store_n(&pass->control->tail, pass->position, __ATOMIC_RELEASE);
}
