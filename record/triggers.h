/* When a flight recorder saves by itself: on what was slow, is still waiting, or has failed. */
#pragma once

#include "common/base.h"

struct recording;

/* Start from zeroes. */
struct triggers {
	uint64_t last_check, last_reading;
	uint64_t lost, last_loss; /* how many events, and when the latest was */
	/* What began earlier and still waits has had its trigger. */
	uint64_t io_seen_until, threads_seen_until;
};

/* After each drain. */
void triggers_check(struct triggers *triggers, struct recording *recording, uint64_t now);
