#include "track/audit.h"

/* A reading this close to an end of the window stands for that end. */
#define NEAR_EDGE (100 * NS_PER_MS)

void audit_add_bytes(struct audit *audit, uint64_t time, enum io_class class, uint32_t flags,
		     uint32_t bytes)
{
	if (unlikely(!class_has_sectors(class)))
		return;
	audit_note_size(audit, class, flags, bytes);
	class = audited_class(class, flags);
	audit->moved[class] += bytes;
	if (likely(time > audit->last.end))
		return;
	audit->last.moved_meanwhile[class] += bytes;
	if (time <= audit->first.end)
		audit->first.moved_meanwhile[class] += bytes;
}

void audit_add_sums(struct audit *audit, enum io_class class, const struct figures *sums)
{
	if (!class_has_sectors(class))
		return;
	audit->moved[class] += sums->bytes[class];
	audit->step[class] += sums->bytes[class];
	audit->busiest_step[class] = MAX(audit->busiest_step[class], audit->step[class]);
	audit_note_size(audit, class, 0, MIN(sums->bytes[class] / MAX(sums->count, 1), UINT32_MAX));
}

static bool goes_back(const struct audit_reading *before, const struct audit_reading *after)
{
	for (int class = 0; class < AUDITED_CLASSES; ++class)
		if (after->kernel[class] < before->kernel[class])
			return true;
	return false;
}

void audit_add_reading(struct audit *audit, const struct event *counters, uint64_t unsettled)
{
	struct counters kernel = counters_unpack(counters);
	struct audit_reading reading = {
		.time = counters->time,
		.end = event_end_time(counters),
		.kernel = { kernel.of[KERNEL_SECTORS_READ] << 9,
			    kernel.of[KERNEL_SECTORS_WRITTEN] << 9,
			    kernel.of[KERNEL_SECTORS_DISCARDED] << 9 },
		.in_flight = MIN(kernel.of[KERNEL_IN_FLIGHT], INT32_MAX) + unsettled,
	};

	memcpy(reading.moved, audit->moved, sizeof(reading.moved));
	if (goes_back(&audit->last, &reading)) {
		audit->has_started_over = true;
		audit->readings = 0;
	}
	if (!audit->readings)
		audit->first = reading;
	audit->last = reading;
	audit->readings++;
	memset(audit->step, 0, sizeof(audit->step));
}

void audit_add_earlier(struct audit *audit, const struct audit *earlier)
{
	for (int class = 0; class < AUDITED_CLASSES; ++class) {
		audit->moved[class] += earlier->moved[class];
		audit->first.moved[class] += earlier->moved[class];
		audit->last.moved[class] += earlier->moved[class];
		audit->failed[class] += earlier->failed[class];
		audit->largest[class] = MAX(audit->largest[class], earlier->largest[class]);
	}
	audit->flushed += earlier->flushed;

	if (!audit->readings)
		audit->last = earlier->last;
	else if (audit->has_started_over || !earlier->readings ||
		 goes_back(&earlier->last, &audit->first))
		return;
	audit->first = earlier->first;
	audit->readings += earlier->readings;
}

/* Some drivers count an I/O when it begins, so one that is in flight may be on either side. */
static uint64_t slack_at(const struct audit *audit, const struct audit_reading *reading, int class)
{
	/* A watch reads the counters up to a step later than its sums. */
	return add_saturating(reading->moved_meanwhile[class] + audit->busiest_step[class],
			      reading->in_flight * audit->largest[class]);
}

struct audit_result audit_judge(const struct audit *audit, uint64_t start, uint64_t end)
{
	const struct audit_reading *first = &audit->first, *last = &audit->last;
	struct audit_result result = { .is_whole = true };
	bool moved_any = false, counts_any = false;
	uint64_t worst = 0;

	if (audit->readings < 2)
		return (struct audit_result){ 0 };
	for (int class = 0; class < AUDITED_CLASSES; ++class) {
		uint64_t kernel = result.kernel[class] = last->kernel[class] - first->kernel[class];
		uint64_t traced = result.traced[class] = last->moved[class] - first->moved[class];
		uint64_t counted_twice = class == CLASS_WRITE ? audit->flushed : 0;
		uint64_t difference =
			kernel > traced ? sub_saturating(kernel - traced, counted_twice)
					: sub_saturating(traced - kernel, audit->failed[class]);

		/* md has discards, and does not count them. */
		bool may_be_short =
			audit->may_count_short || (class == CLASS_DISCARD && !last->kernel[class]);
		bool is_past_slack = difference > add_saturating(slack_at(audit, first, class),
								 slack_at(audit, last, class));

		if (is_past_slack && may_be_short && kernel < traced) {
			result.kernel_is_short = true;
		} else if (is_past_slack && difference > worst) {
			worst = difference;
			result.worst = class;
		}
		if (first->moved[class] && sub_saturating(first->time, start) > NEAR_EDGE)
			result.is_whole = false;
		if (audit->moved[class] > last->moved[class] &&
		    sub_saturating(end, last->time) > NEAR_EDGE)
			result.is_whole = false;
		moved_any |= traced != 0;
		counts_any |= last->kernel[class] != 0;
	}
	/* Some drivers keep no counters at all. */
	if (moved_any && !counts_any)
		return (struct audit_result){ 0 };
	result.is_checked = true;
	result.differs = worst;
	return result;
}
