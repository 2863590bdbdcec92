/* A file that was joined from several is read as those: each run of it becomes a source. */
#include "format/reading/packing.h"
#include "format/text/text.h"

int runs_keep_copy(struct source *source, bool is_in_memory, struct error *err)
{
	scoped(input_close) struct input store = { 0 };
	struct input copy;

	TRY(input_open_store(&store, is_in_memory, err));
	TRY(input_move_to_store(&source->input, &store, &copy, err));
	if (input_fault(&source->input))
		text_of(source)->fault = alloc_string(input_fault(&source->input));
	input_close(&source->input);
	source->input = copy;
	return 0;
}

static void start_at(struct source *source, struct run *run)
{
	struct text_file *file = text_of(source);
	u64_vec *floors = &file->floors;

	*floors = run->floors;
	run->floors = (u64_vec){ 0 };
	for (size_t piece = floors->count; piece > 1; piece--)
		floors->at[piece - 2] = MIN(floors->at[piece - 2], floors->at[piece - 1]);
	file->is_surveyed = true;
	file->dialect_state = run->state;
	file->line_number = run->line_number;
	file->listing = run->listing;
	source->supplier.floor = floors->count ? floors->at[0] : 0;
}

static struct source *add_source(struct source *whole, uint64_t offset, uint64_t end)
{
	struct source *source = alloc_one(struct source);
	struct text_file *file = alloc_one(struct text_file);

	*file = (struct text_file){ .place = text_of(whole)->place,
				    .line_end = text_of(whole)->line_end,
				    .device = -1 };
	*source = (struct source){ .supplier.supply = whole->supplier.supply,
				   .trace = whole->trace,
				   .dialect = whole->dialect,
				   .name = whole->name,
				   .is_read = true,
				   .covers_until = UINT64_MAX,
				   .state = file };
	input_open_part(&whole->input, offset, end - offset, &source->input);
	return *vec_add(&text_trace_of(whole)->later_runs) = source;
}

int runs_divide(struct source *source, run_vec *runs, struct error *err)
{
	struct source *last = source;

	if (runs->count > 1 && source->input.packing)
		TRY(runs_keep_copy(source, false, err));
	for (size_t i = 1; i < runs->count; i++) {
		uint64_t end = i + 1 < runs->count ? runs->at[i + 1].offset
						   : (uint64_t)source->input.stat.st_size;

		text_of(last)->goes_on = true;
		last = add_source(source, runs->at[i].offset, end);
		start_at(last, &runs->at[i]);
		TRY(summary_names_take(last, err));
		merge_add_supplier(source->trace->merge, &last->supplier);
	}
	start_at(source, runs->at);
	if (last == source)
		return 0;
	source->input.size = runs->at[1].offset;
	text_of(last)->fault = text_of(source)->fault;
	text_of(source)->fault = NULL;
	return summary_names_take(source, err);
}
