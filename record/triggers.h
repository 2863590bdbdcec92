/* When a flight recorder saves by itself: on what was slow, is still waiting, or has failed. */
#pragma once

#include "record/recording.h"

/* After each drain. */
int triggers_check(struct triggers *triggers, struct recording *recording, uint64_t now,
		   struct error *err);
