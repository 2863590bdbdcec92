#include "record/kernel/rings.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "record/names/host.h"

#define DEFAULT_SIZE (8 * MIB)
#define DEFAULT_TOTAL (256 * MIB) /* on many CPUs the default shrinks, down to SMALL_SIZE */
#define SMALL_SIZE MIB
#define MINIMUM_SIZE (2 * (uint64_t)RING_MAX_RECORD)
#define MAXIMUM_SIZE (256 * MIB)
#define MAXIMUM_TOTAL (2 * GIB)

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
	rings->stride = RING_RECORDS_OFFSET + rings->size + RING_MAX_RECORD;

	if (wanted_size &&
	    (rings->size > MAXIMUM_SIZE || rings->size * rings->count > MAXIMUM_TOTAL))
		return fail(err, E2BIG,
			    "a ring can hold %s, and all of them together %s; lower -b or -n",
			    text_size(MAXIMUM_SIZE).text, text_size(MAXIMUM_TOTAL).text);
	return 0;
}

static int ignore_ring(void *context, void *data, size_t size)
{
	(void)context, (void)data, (void)size;
	return 0;
}

static void *map_shared(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return memory == MAP_FAILED ? NULL : memory;
}

int rings_map(struct rings *rings, int rings_fd, int switches_fd, int doorbell_fd,
	      struct error *err)
{
	rings->memory = map_shared(rings_fd, rings->count * rings->stride);
	if (rings->memory)
		rings->switches = map_shared(switches_fd, sizeof(*rings->switches));
	if (rings->switches)
		rings->doorbell = ring_buffer__new(doorbell_fd, ignore_ring, NULL, NULL);
	return rings->doorbell ? 0 : fail_errno(err, "cannot map the kernel's rings");
}

void rings_unmap(struct rings *rings)
{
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

void ring_release(struct ring_pass *pass)
{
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
