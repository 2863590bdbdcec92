/* Names as JSON strings. */
#pragma once

#include "common/vec.h"

/* With its quotes. Bytes that are not UTF-8, and characters that cannot be printed, are escaped. */
void json_append_text(byte_vec *out, const char *text);
