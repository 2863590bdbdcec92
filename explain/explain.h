/* From the evidence of an inquiry to its causes. Nothing here reads a trace or makes a sentence. */
#pragma once

#include "explain/inquiry.h"

void inquiry_explain(struct inquiry *inquiry);
void inquiry_free(struct inquiry *inquiry);
