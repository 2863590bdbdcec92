/*
 * Cuts a pass into stretches of time, and reads them at once.
 *
 * The caller's scan takes the first stretch. Each other has a scan and a thread of its own, and
 * begins a little early to learn what is in flight. Afterwards they are joined in order. Where a
 * stretch did not begin as the one before it ends (handover.h), its work is dropped, and that one
 * reads on in its place. If anything else is amiss, such as damage, all their work is dropped and
 * the caller's scan reads on alone. So the result never depends on the number of stretches.
 */
#pragma once

#include "scan/pass.h"

/* For a scan that has just started. It then goes on as usual, with whatever is left to read. */
int stretches_run(struct scan *scan, struct error *err);

void stretches_destroy(struct stretches *stretches);
