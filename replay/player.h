/* Replays a plan in the order of the trace: --pace time and --pace depend. */
#pragma once

#include "replay/issuer.h"

int play(struct issuer *issuer);
