/* Divides a slow operation's time into parts. */
#pragma once

#include "explain/inquiry.h"

void split_suspect(const struct inquiry *inquiry, struct suspect *suspect);
