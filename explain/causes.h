/* From the parts of each slow operation to their causes, and those of all victims into one ranking.
 */
#pragma once

#include "explain/inquiry.h"

void causes_find(struct inquiry *inquiry);
