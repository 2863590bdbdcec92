#include "convert/straddlers.h"

struct straddler_search {
	struct scan scan;
	struct dict *found;
};

static void note_start(struct straddler_search *search, unsigned device, uint64_t time)
{
	if (time < search->scan.since)
		dict_add(search->found, &(struct io_start){ device, time },
			 sizeof(struct io_start));
}

static void note_io(void *context, const struct io *io)
{
	note_start(context, io->device, io->first_seen);
	note_start(context, io->device, io->queue);
}

static void note_request(void *context, const struct request *request)
{
	note_start(context, request->device, request->issue);
}

int straddlers_find(const string_vec *traces, const struct filter *filter, struct dict *found,
		    struct error *err)
{
	struct filter moment = { .since = filter->since,
				 .until = filter->since,
				 .dialect = filter->dialect };
	struct straddler_search search = { .found = found };

	scan_add_sink(
		&search.scan,
		(struct scan_sink){ .io = note_io, .request = note_request, .context = &search });

	int result = scan_open_again(&search.scan, traces, &moment, err);
	if (result >= 0)
		result = scan_run(&search.scan, err);
	scan_close(&search.scan);
	return result;
}
