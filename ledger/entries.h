/* How one I/O, operation, wait or stored row goes into the books. Private to fill.c. */
#pragma once

#include "scan/state.h"

/* Their context is a struct ledger. */
void enter_io(void *context, const struct io *io);
void enter_request(void *context, const struct request *request);
void enter_transfer(void *context, const struct transfer *transfer);
void enter_event(void *context, const struct event *event);

struct found_call;
void enter_slow_call(void *context, const struct found_call *found);

struct ledger;
/* Fixes the origin of its steps. */
void ledger_begin(struct ledger *ledger, uint64_t time);
