/* A ledger as events of a trace. docs/format.md describes them. */
#pragma once

#include "format/native/writer.h"
#include "ledger/ledger.h"

/* Opens the books that a trace can store, with steps of that length. */
void ledger_open_for_storing(struct ledger *ledger, uint64_t step_length);

/* For such a one, after its pass. */
int ledger_write(const struct ledger *ledger, struct writer *writer, struct error *err);

/* Whether this release knows the subject and the class of an EVENT_SUMS. */
bool stored_row_is_known(const struct event *event);

/* Likewise for an EVENT_SLOW_SPAN. */
bool slow_span_unpack(const struct event *event, struct slow_span *slow);
