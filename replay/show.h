/* What blktape-replay prints. */
#pragma once

#include "replay/player.h"

void show_plan(const struct plan *plan, struct view *view);
void show_result(const struct plan *plan, const struct replay_result *result, struct view *view);
