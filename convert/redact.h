/* Rebuilds a trace from what is known to be harmless, with random stand-ins for names. */
#pragma once

#include "format/model/batch.h"
#include "format/model/info.h"
#include "format/model/samples.h"

/* Start from zeroes. */
struct redactor {
	struct names names;
	struct dict pseudonyms; /* by kind and name */
	struct dict uids;	/* each stands for its index */
	struct dict rebuilt;	/* tasks and origins, by the address of the original */
	struct batch scratch;
	struct system_sample system;
};

/* Fills an empty `clean`. */
void redact_info(struct redactor *redactor, const struct trace_info *info,
		 struct trace_info *clean);

/* Adds the devices that `clean` lacks so far. */
void redact_new_devices(struct redactor *redactor, const device_vec *devices, device_vec *clean);

/* False when the event is dropped. `clean` lasts until the next call. */
bool redact_event(struct redactor *redactor, const struct event *event, struct event *clean);

/* A line for each pseudonym so far, with a tab and the name that it stands for. */
void redactor_write_key(const struct redactor *redactor, FILE *out);

/* Before the original names are swept. Frees the clean ones that nothing has marked. */
void redactor_sweep(struct redactor *redactor);
void redactor_free(struct redactor *redactor);
