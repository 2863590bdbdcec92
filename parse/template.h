/* blkparse's -f formats. */
#pragma once

#include "parse/line.h"

#define TEMPLATE_WIDTH_LIMIT 1024

struct template;

/* On failure `*template` is NULL. */
int template_compile(const char *format, struct template **template, struct error *err);
void template_destroy(struct template *template);

bool template_needs_elapsed(const struct template *template);
void template_print(const struct template *template, const struct line *line, byte_vec *out);
