/* Each format's rendering of one value. Private to the view. */
#pragma once

#include "common/view/view.h"

/* Padded to the column's width. */
void text_append_cell(byte_vec *line, const struct column *column, struct cell cell);

void json_append_cell(byte_vec *line, const struct column *column, struct cell cell);
void csv_append_cell(byte_vec *line, const struct column *column, struct cell cell);
