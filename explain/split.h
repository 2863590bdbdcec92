/* One operation's duration, divided among what it waited for. */
#pragma once

#include "explain/inquiry.h"

void split_suspect(const struct inquiry *inquiry, struct suspect *suspect);
