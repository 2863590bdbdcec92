/* Each format's rendering of one value. Private to the view. */
#pragma once

#include "common/view/cells.h"

/* Padded to the column's width. */
void text_append_cell(byte_vec *line, const struct column *column, struct cell cell);

/* The cells of the columns that have a heading. */
void text_append_row(byte_vec *line, const struct column *columns, const struct cell *cells,
		     size_t count);

void json_append_cell(byte_vec *line, const struct column *column, struct cell cell);

/* The cells of the columns that have a key. */
void csv_append_row(byte_vec *line, const struct column *columns, const struct cell *cells,
		    size_t count);
