/*
 * Lets one tracker go on where another has stopped, with the result that a single one would give.
 *
 * The later tracker begins a little before the cut between the two, and so has to work out what is
 * in flight there. Whether it got that right is checked, and not hoped: at the cut, both give a
 * fingerprint of all that they hold. What it cannot know, such as a loss long before, it notes as
 * an assumption whenever it acts on it. Counts are added up afterwards.
 */
#pragma once

#include "track/tracker.h"

/* When the later tracker has reached the cut: it forgets its results so far. */
void handover_begin(struct tracker *later, uint64_t cut);

/*
 * For an earlier tracker that has reached that cut. False, with nothing changed, if the later one
 * may have gone wrong. Otherwise the later one then has the results of both. The earlier one's
 * names must outlive it. The later one numbers its bios higher by `serial_shift`.
 */
bool handover_complete(struct tracker *later, const struct tracker *earlier, uint64_t cut,
		       uint64_t *serial_shift);
