/* --json, --csv and --jsonl. */
#pragma once

#include <argp.h>

/* Its input is an enum view_format. */
extern const struct argp view_options;
