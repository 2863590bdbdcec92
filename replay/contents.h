/* What a target holds that --write would destroy. */
#pragma once

#include "common/error.h"

/* Fails, naming --force, unless it is blank or has only what a replay wrote. */
int contents_check(const char *path, bool is_device, struct error *err);
