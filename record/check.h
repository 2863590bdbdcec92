/* --check: what this machine can and cannot record. */
#pragma once

#include "record/recording.h"

/* Attaches as a recording would, and prints the result. It fails if a recording would. */
int check_machine(struct recording *recording, struct error *err);
