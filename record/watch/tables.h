/* The watch's programs, and taking what they have summed. */
#pragma once

#include "bpf/watch/shared.h"
#include "record/kernel/attached.h"

struct kernel_row {
	struct watch_key key;
	struct watch_sums sums;
};

typedef VEC(struct kernel_row) kernel_row_vec;

/* Start from zeroes. */
struct tables {
	struct bpf_object *object;
	struct watch_state *state;
	struct ring_buffer *span_ring;
	VEC(struct watch_span) spans; /* since the caller last emptied it */
	uint64_t lost;
};

/* Its links join those of `probes`, and stay when the others rest. */
int tables_attach(struct tables *tables, struct probes *probes, const struct options *options,
		  const struct kernel *kernel, const string_vec *types, struct trace_info *info,
		  struct error *err);
void tables_free(struct tables *tables);

/* Begins the next step, or the first, and takes the rows of those before. Returns how much was
 * lost. */
uint64_t tables_turn(struct tables *tables, kernel_row_vec *rows);

/* The program for each issue rests while the kernel's own times of those rows are as good. */
void tables_choose_programs(struct probes *probes, const kernel_row_vec *rows);

/* Readable when a span is urgent. */
int tables_alarm_fd(const struct tables *tables);
void tables_take_spans(struct tables *tables);

/* Zeroes if it is not known. */
struct watch_stack tables_stack(const struct tables *tables, uint64_t key);
