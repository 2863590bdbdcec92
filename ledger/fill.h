/* Fills a ledger in one pass, which may be cut into stretches. */
#pragma once

#include "ledger/ledger.h"

/* After its books are open. `is_whole` unless it is read and cleared during the pass. */
void ledger_attach(struct ledger *ledger, struct scan *scan, bool is_whole);

/* After the pass, for one with steps or slow calls. */
void ledger_finish(struct ledger *ledger);
