#include <locale.h>

#include "common/program.h"
#include "parse/listing.h"
#include "scan/device_traces.h"

int main(int argc, char **argv)
{
	scoped(options_free) struct options options = { 0 };
	struct error err;
	bool damaged = false;

	program_start();
	options_parse(argc, argv, &options);
	device_traces_resolve(&options.traces, &options.filter);

	/* As blkparse: the summary groups thousands if this locale is installed. */
	setlocale(LC_NUMERIC, "en_US");

	int result = listing_run(&options, &damaged, &err);
	return program_finish(result, damaged, &err);
}
