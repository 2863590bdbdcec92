/* From the kernel's rows and spans to ours. */
#pragma once

#include "record/names/translate.h"
#include "record/watch/step.h"
#include "record/watch/tables.h"

/* Its names last until the translator forgets. */
int name_row(struct translator *translator, const struct tables *tables,
	     const struct kernel_row *summed, struct step_row *row, struct error *err);

/* An EVENT_SLOW_SPAN of an I/O, or an EVENT_WAIT. */
int name_span(struct translator *translator, const struct tables *tables,
	      const struct watch_span *span, struct event *event, struct error *err);
