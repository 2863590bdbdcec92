/* Standard error may be a file on the very disk that hangs, or a terminal that is stopped. */
#pragma once

/* From now on, a thread of its own writes what goes to stderr. */
void messages_detach(void);

/* Waits until all of that is written. No other thread may be using stderr. */
void messages_rejoin(void);
