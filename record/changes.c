#include "record/changes.h"

#include "format/model/batch.h"
#include "format/model/names.h"
#include "record/kernel/clock.h"

int write_change(struct writer *writer, enum change change, uint64_t age, const char *text,
		 struct error *err)
{
	scoped(batch_free) struct batch batch = { 0 };

	return writer_add(
		writer,
		&(struct event){ .kind = EVENT_CHANGE,
				 .time = kernel_now(),
				 .change = change,
				 .duration = age,
				 .task = &no_task,
				 .device = NO_DEVICE,
				 .cpu = NO_CPU,
				 .payload = batch_add_payload(&batch, text, strlen(text)) },
		err);
}
