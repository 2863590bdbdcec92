/* The steps of which a scan is made, on one thread. scan.h puts them together. */
#pragma once

#include "scan/state.h"

/* Close it even if this fails. The filter must outlive it. */
int scan_open(struct scan *scan, const string_vec *traces, const struct filter *filter,
	      const struct reader_options *options, struct error *err);

/* The same for a further pass, which does not repeat the reader's warnings. */
int scan_open_again(struct scan *scan, const string_vec *traces, const struct filter *filter,
		    struct error *err);

/* Before the first event. Sinks are fed in this order. */
void scan_add_sink(struct scan *scan, struct scan_sink sink);

int scan_start(struct scan *scan, struct error *err);

/* After a change of its sinks or of its tracker. */
void scan_connect(struct scan *scan);

/* Feeds the events up to that time. */
int scan_feed_until(struct scan *scan, uint64_t time, struct error *err);

/* For a sink: if `result` is negative, the pass ends with it and with the message in scan->err. */
void scan_fail(struct scan *scan, int result);

/* That failure, or 0. The functions above return it too. */
int scan_failure(const struct scan *scan, struct error *err);

/* Tells the alarm that time has gone by without events. */
void scan_pass_time(struct scan *scan, uint64_t time);

/* Returns 1 while there may be more. */
int scan_feed_batch(struct scan *scan, struct error *err);

/* All but its stretches. */
void scan_free(struct scan *scan);
