/* Which of the trace's devices a number stands for. The kernel gives a freed number to the next
 * device. */
#pragma once

#include "format/model/info.h"

struct roster {
	struct trace_info *info;
	struct dict holders; /* by number */
};

/* Takes in the devices that `info` has already. */
void roster_init(struct roster *roster, struct trace_info *info);
void roster_free(struct roster *roster);

/* Gives the index, and describes a new device first. Incarnation 0 stands for the latest. */
int roster_find(struct roster *roster, uint32_t number, uint8_t incarnation, struct error *err);

/* Whether the device is the one that the kernel has under its number now. */
bool roster_is_present(const struct roster *roster, unsigned index);
