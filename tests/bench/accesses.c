/*
 * accesses uniform|zipf|loop REQUESTS CURVE: prints a log of reads in MSR's format. It writes to
 * CURVE the working set, and then the exact miss ratio of LRU caches of a hundred sizes up to that.
 */
#include <inttypes.h>
#include <math.h>

#include "common/base.h"

#define PLACES 1000000
#define REQUEST_BYTES (32 * KIB)
#define SIZES 100

static uint32_t *tree; /* Fenwick's, of the turns that are some place's latest */
static size_t requests;

static void change(size_t turn, int by)
{
	for (; turn <= requests; turn += turn & -turn)
		tree[turn] += by;
}

static uint32_t count_up_to(size_t turn)
{
	uint32_t count = 0;

	for (; turn; turn &= turn - 1)
		count += tree[turn];
	return count;
}

static uint32_t next_place(const char *pattern, size_t turn)
{
	if (!strcmp(pattern, "loop"))
		return turn % PLACES;
	if (!strcmp(pattern, "zipf"))
		return (uint32_t)pow(PLACES, drand48());
	return (uint32_t)(PLACES * drand48());
}

int main(int argc, char **argv)
{
	static uint32_t latest[PLACES], at_distance[PLACES];
	FILE *curve = argc == 4 ? fopen(argv[3], "w") : NULL;
	uint32_t distinct = 0;

	if (!curve)
		return 2;
	requests = strtoul(argv[2], NULL, 10);
	tree = alloc_zeroed(requests + 1, sizeof(*tree));
	for (size_t turn = 1; turn <= requests; turn++) {
		uint32_t place = next_place(argv[1], turn);

		if (latest[place]) {
			at_distance[distinct - count_up_to(latest[place])]++;
			change(latest[place], -1);
		} else {
			distinct++;
		}
		change(turn, 1);
		latest[place] = turn;
		printf("%" PRIu64 ",host,0,Read,%" PRIu64 ",%" PRIu64 ",900\n",
		       UINT64_C(128166000000000000) + turn * 200, place * REQUEST_BYTES,
		       REQUEST_BYTES);
	}

	fprintf(curve, "%" PRIu64 "\n", distinct * REQUEST_BYTES);
	for (uint64_t step = 1, size = 0, hits = 0; step <= SIZES; step++) {
		for (; size < distinct * step / SIZES; size++)
			hits += at_distance[size];
		fprintf(curve, "%" PRIu64 " %f\n", size * REQUEST_BYTES,
			1 - (double)hits / (double)requests);
	}
	return fclose(curve);
}
