/* What blktape-replay prints. */
#pragma once

#include "replay/forecasts.h"
#include "replay/issuer.h"

void show_plan(const struct plan *plan, struct view *view);
void show_result(const struct plan *plan, const struct replay_result *result, struct view *view);

/* show_forecasts.c */
void show_forecasts(const struct plan *plan, const struct forecasts *forecasts,
		    const struct replay_result *result, struct view *view);
