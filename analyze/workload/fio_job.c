/* A fio job file that imitates a workload. It has numbers alone, and so gives nothing away. */
#include <inttypes.h>
#include <math.h>

#include "analyze/workload/workload.h"

/* For each direction. Each job has the requests of some neighbouring sizes. */
/* fio's buffers are single pages, of which a request often takes only 128. */
#define LARGEST_DIRECT_REQUEST (512 * KIB)

#define JOBS_AT_MOST 4
#define LIGHT_SHARE 0.02

#define SMALLEST_FILE (64 * MIB)
#define DEPTH_AT_MOST 256

struct jobs {
	struct traffic of[SIZE_CLASSES];
	int count;
};

static double weight_of(struct traffic job, struct traffic all)
{
	return MAX((double)job.requests / (double)all.requests,
		   (double)job.bytes / (double)all.bytes);
}

static double mean_size(struct traffic job)
{
	return (double)job.bytes / (double)job.requests;
}

static void join_nearest(struct jobs *jobs, int light)
{
	struct traffic *of = jobs->of;
	bool joins_next = light + 1 < jobs->count &&
			  (!light || mean_size(of[light + 1]) / mean_size(of[light]) <
					     mean_size(of[light]) / mean_size(of[light - 1]));

	traffic_add(&of[joins_next ? light + 1 : light - 1], of[light]);
	jobs->count--;
	memmove(of + light, of + light + 1, (jobs->count - light) * sizeof(*of));
}

static struct jobs jobs_of(const struct workload *workload, enum direction direction)
{
	struct traffic all = workload_traffic(workload, direction);
	struct jobs jobs = { 0 };

	for (int size = 0; size < SIZE_CLASSES; size++)
		if (workload->of[direction].by_size[size].requests)
			jobs.of[jobs.count++] = workload->of[direction].by_size[size];
	while (jobs.count > 1) {
		int light = 0;

		for (int i = 1; i < jobs.count; i++)
			if (weight_of(jobs.of[i], all) < weight_of(jobs.of[light], all))
				light = i;
		if (jobs.count <= JOBS_AT_MOST && weight_of(jobs.of[light], all) >= LIGHT_SHARE)
			break;
		join_nearest(&jobs, light);
	}
	return jobs;
}

/* Two sizes a block apart give any mean. Returns the mean that the line has. */
static double write_sizes(struct traffic job, FILE *out)
{
	uint64_t block = mean_size(job) < 0.9 * REUSE_BLOCK_SIZE ? 512 : REUSE_BLOCK_SIZE;
	double blocks = MAX(mean_size(job) / (double)block, 1);
	uint64_t lower = (uint64_t)blocks * block;
	long upper_percent = lround(100 * (blocks - floor(blocks)));

	if (block < REUSE_BLOCK_SIZE)
		fprintf(out, "; On a disk with sectors of 4 KiB, this job needs bs=4096.\n");
	if (blocks > 32 || upper_percent < 2 || upper_percent > 98) {
		fprintf(out, "bs=%" PRIu64 "\n", lround(blocks) * block);
		return round(blocks) * (double)block;
	}
	fprintf(out, "bssplit=%" PRIu64 "/%ld:%" PRIu64 "/%ld\n", lower, 100 - upper_percent,
		lower + block, upper_percent);
	return (double)lower + (double)block * (double)upper_percent / 100;
}

static void write_jobs(const struct workload *workload, enum direction direction, FILE *out)
{
	struct jobs jobs = jobs_of(workload, direction);
	const char *verb = direction == READS ? "read" : "write";
	double seconds = (double)scan_duration(&workload->analysis->scan) / NS_PER_S;
	double all = (double)workload_traffic(workload, BOTH).requests;
	struct cell depth = workload_depth(workload);
	const struct traffic *busiest = jobs.of;

	for (const struct traffic *job = jobs.of; job < jobs.of + jobs.count; job++)
		if (job->requests > busiest->requests)
			busiest = job;
	for (const struct traffic *job = jobs.of; job < jobs.of + jobs.count; job++) {
		double requests = (double)job->requests;
		double job_depth = depth.is_known ? ceil(depth.real * requests / all) : 1;

		fprintf(out, "\n[%s-%d]\n; %.1f IOPS\nrw=rand%s\n", verb, (int)(job - jobs.of) + 1,
			requests / seconds, verb);

		double size = write_sizes(*job, out);
		fprintf(out, "rate=%.0f\n", MAX(size * requests / seconds, 1));
		fprintf(out, "percentage_random=%.0f\n",
			100 - MIN(100 * (double)job->sequential / requests, 100));
		if (direction == WRITES && size > LARGEST_DIRECT_REQUEST)
			fprintf(out, "; Through the page cache, since many disks would split it "
				     "otherwise.\n"
				     "direct=0\nioengine=psync\nsync_file_range=write:1\n");
		else if (job_depth > 1)
			fprintf(out, "iodepth=%.0f\n", MIN(job_depth, DEPTH_AT_MOST));
		if (direction == WRITES && job == busiest && workload->flushes)
			fprintf(out, "fdatasync=%.0f\n",
				MAX(requests / (double)workload->flushes, 1));
	}
}

int workload_write_job(const struct workload *workload, FILE *out, struct error *err)
{
	uint64_t duration = scan_duration(&workload->analysis->scan);
	uint64_t size =
		MAX(reuse_distinct(&workload->reuse).touched * REUSE_BLOCK_SIZE, SMALLEST_FILE);
	uint64_t requests = workload_traffic(workload, BOTH).requests;

	if (!requests)
		return fail(err, ENODATA, "there are no reads or writes to imitate");
	if (!duration)
		return fail(err, ENODATA,
			    "this trace has no times, so it gives no rate to imitate");
	fprintf(out, "; Imitates the mean load of a workload: %.1f IOPS over %s.\n",
		(double)requests * NS_PER_S / (double)duration, text_duration(duration).text);
	if (duration >= NS_PER_S)
		fprintf(out,
			"; Its busiest second had %" PRIu64
			". Without the rate lines, fio goes as fast as it can.\n",
			workload->seconds[BOTH].requests.max);
	fprintf(out,
		"; Run it in a folder on the storage to test. It makes a file of %s there, which\n"
		"; `fio --create_only=1` does beforehand. It leaves out any discards.\n"
		"[global]\n"
		"filename=blktape-workload.dat\n"
		"size=%" PRIu64 "m\n"
		"overwrite=1\n"
		"direct=1\n"
		"ioengine=libaio\n"
		"norandommap=1\n"
		"randrepeat=0\n"
		"time_based=1\n"
		"runtime=60\n"
		"group_reporting=1\n",
		text_size(roundup(size, MIB)).text, roundup(size, MIB) / MIB);
	write_jobs(workload, READS, out);
	write_jobs(workload, WRITES, out);
	return 0;
}
