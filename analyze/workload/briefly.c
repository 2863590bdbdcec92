/* The sizes and the cache alone, in a pass that may be cut. */
#include "analyze/workload/roles.h"

/* Together, so that their waits for memory overlap. */
static void add_uses(struct workload *workload, const struct use *uses, size_t count)
{
	const struct use *sampled[USES_IN_A_BATCH], **end = sampled;

	for (const struct use *use = uses; use < uses + count; use++) {
		if (!counts_here(workload, use->device, use->has_selected_parent, use->has_bios))
			continue;

		bool is_sampled =
			reuse_look_ahead(&workload->reuse, use->device, use->sector, use->bytes);
		traffic_add(&workload->of[use->is_write].by_size[size_class(use->bytes)],
			    (struct traffic){ 1, use->bytes, 0 });
		workload->reuse.writes += !is_sampled & use->is_write;
		workload->reuse.reads += !is_sampled & !use->is_write;
		*end = use;
		end += is_sampled;
	}
	for (const struct use **use = sampled; use < end; use++)
		reuse_add(&workload->reuse, (*use)->device, (*use)->sector, (*use)->bytes,
			  (*use)->is_write);
}

/* A cache depends on the order of all uses, so a later stretch leaves its own in a file. */
void workload_settle(struct workload *workload)
{
	if (!workload->is_part)
		add_uses(workload, workload->batch, workload->batched);
	else if (workload->uses)
		fwrite(workload->batch, sizeof(struct use), workload->batched, workload->uses);
	workload->batched = 0;
}

static void on_request_briefly(void *context, const struct request *request)
{
	struct workload *workload = context;
	struct use *use = &workload->batch[workload->batched];

	if (request->class > CLASS_WRITE || request->complete == NO_TIME ||
	    request->flags & FLAG_WRITE_ZEROES || request->bytes > LIMIT_TRANSFER ||
	    !window_has(&workload->analysis->scan.window, request->complete))
		return;
	use->sector = request->sector;
	use->bytes = request->bytes;
	use->device = request->device;
	use->is_write = request->class == CLASS_WRITE;
	use->has_selected_parent = request->has_selected_parent;
	use->has_bios = request->bios;
	if (++workload->batched == USES_IN_A_BATCH)
		workload_settle(workload);
}

static void *create_part(const void *context, struct scan *stretch, unsigned stretches)
{
	struct workload *part = alloc_one(struct workload);

	(void)stretch, (void)stretches;
	part->analysis = ((const struct workload *)context)->analysis;
	part->is_part = true;
	part->uses = tmpfile();
	return part;
}

static bool parts_add_up(const void *context, void *const *parts, size_t count)
{
	(void)context;
	for (size_t i = 0; i < count; i++) {
		FILE *uses = ((const struct workload *)parts[i])->uses;

		if (!uses || ferror(uses) || fseek(uses, 0, SEEK_SET))
			return false;
	}
	return true;
}

static void add_part(void *context, const void *gathered)
{
	const struct workload *part = gathered;
	struct use uses[USES_IN_A_BATCH];

	workload_settle(context);
	for (size_t count; (count = fread(uses, sizeof(*uses), ARRAY_SIZE(uses), part->uses));)
		add_uses(context, uses, count);
	add_uses(context, part->batch, part->batched);
}

static void destroy_part(void *part)
{
	if (((struct workload *)part)->uses)
		fclose(((struct workload *)part)->uses);
	free(part);
}

void workload_attach_briefly(struct workload *workload, struct analysis *analysis)
{
	static const struct sink_parts parts = { create_part, parts_add_up, add_part,
						 destroy_part };

	workload->analysis = analysis;
	scan_add_sink(&analysis->scan, (struct scan_sink){ .request = on_request_briefly,
							   .takes_ios_as_requests = true,
							   .parts = &parts,
							   .context = workload });
}
