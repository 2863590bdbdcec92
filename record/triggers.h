/* When a flight recorder saves by itself: on what was slow, is still waiting, or has failed. */
#pragma once

#include "common/base.h"

struct recording;

/* Start from zeroes. */
struct triggers {
	uint64_t next_look;	  /* at the I/O in flight, which takes a while */
	uint64_t lost, last_loss; /* how many events, and when the latest was */
	uint64_t seen_until;	  /* what began earlier and still waits has had its save */
};

/* After each drain. */
void triggers_check(struct triggers *triggers, struct recording *recording, uint64_t now);
