/* Plays scripts, each at its own pace: --pace threads. */
#pragma once

#include "replay/issuer.h"
#include "replay/scripts.h"

/* Fills in their forecasts. */
int act(struct issuer *issuer, struct scripts *scripts);
