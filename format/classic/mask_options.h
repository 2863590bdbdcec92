/* blktrace's -a and -A, for the programs that take them. */
#pragma once

#include <argp.h>

/* Its input is a uint32_t of event flags, which stays 0 when neither option is given. */
extern const struct argp mask_options;
