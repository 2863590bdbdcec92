#include "ledger/suspects.h"

struct suspect suspect_of(const struct slow_span *slow, const struct trace_info *info)
{
	unsigned device = slow->call.kind ? slow->call.device : slow->io.device;

	return (struct suspect){
		slow->span,
		slow->call,
		slow->sync,
		slow->io,
		slow->is_unfinished,
		slow_span_task(slow),
		.path = slow->call.kind ? event_path(&slow->call) : owner_path(slow->io.owner),
		.device_number = info->devices.at[device].number,
	};
}

void suspect_free(struct suspect *suspect)
{
	neighbours_free(&suspect->others);
	vec_free(&suspect->neighbours);
	vec_free(&suspect->fillers);
	vec_free(&suspect->nearby);
	vec_free(&suspect->commits);
}

bool suspect_may_own(const struct suspect *suspect, const struct io *io)
{
	const struct origin *file = suspect->call.origin;

	if (!suspect->call.kind)
		return io->root == io->serial ? io->first_seen == suspect->io.first_seen
					      : io->initiator->tid == suspect->io.initiator->tid;
	return io->initiator->tid == suspect->task->tid ||
	       (io->owner.task->tid == suspect->task->tid && *owner_limit(io->owner)) ||
	       (file && file->inode && io->owner.origin && io->owner.origin->inode == file->inode &&
		(io->class == CLASS_WRITE || *owner_limit(io->owner)));
}

void suspect_add_neighbour(struct suspect *suspect, const struct io *io)
{
	suspect->has_gaps |= !neighbours_add_io(&suspect->others, io, suspect->span);
}

/* For a bio whose parent is not its own. `async_bytes` is what the call has left. */
static bool is_own(const struct suspect *suspect, struct nearby_io *nearby,
		   const struct trace_info *info, uint64_t *async_bytes)
{
	const struct io *io = &nearby->io;
	const struct event *call = &suspect->call;
	bool is_of_thread = io->initiator->tid == suspect->task->tid;
	bool is_on_its_device = info->devices.at[io->device].number == suspect->device_number;

	if (!call->kind)
		return is_on_its_device && io->first_seen == suspect->io.first_seen &&
		       io->sector == suspect->io.sector;
	if (io->parent && !is_on_its_device)
		return false;
	if (call->kind == EVENT_WAIT && is_of_thread)
		return true;
	if (is_of_thread && io->call_kind && io->first_seen >= suspect->span.start) {
		bool has_bytes_left = *async_bytes;

		*async_bytes = sub_saturating(*async_bytes, io->bytes);
		return has_bytes_left || !(call->flags & FLAG_ASYNC);
	}
	nearby->is_inferred = true;
	if (*owner_limit(io->owner) && io->owner.task->tid == suspect->task->tid)
		return true;
	/* An fsync also waits for the writeback of its file that others have begun. */
	return call->kind == EVENT_FILE_SYNC && io->class == CLASS_WRITE &&
	       io->complete <= suspect->span.end && call->origin &&
	       !strcmp(owner_path(io->owner), suspect->path) && io->owner.origin &&
	       io->owner.origin->inode == call->origin->inode;
}

static int by_arrival(const void *left, const void *right)
{
	return COMPARE(((const struct nearby_io *)left)->io.serial,
		       ((const struct nearby_io *)right)->io.serial);
}

/* Parents come first. Those that turn out to be not its own become neighbours. */
static void find_own(struct suspect *suspect, const struct trace_info *info)
{
	uint64_t async_bytes = suspect->call.bytes;

	vec_sort(&suspect->nearby, by_arrival);
	vec_for_each(each, &suspect->nearby) {
		const struct nearby_io *parent = &suspect->nearby.at[vec_count_leading(
			earlier, &suspect->nearby, earlier->io.serial < each->io.parent)];

		if (parent < each && parent->io.serial == each->io.parent && parent->is_own)
			*each = (struct nearby_io){ each->io, true, parent->is_inferred,
						    parent->layer + 1 };
		else
			each->is_own = is_own(suspect, each, info, &async_bytes);
		if (!each->is_own)
			suspect_add_neighbour(suspect, &each->io);
		else if (!each->io.has_children)
			suspect->load += io_load(&each->io, suspect->span);
	}
}

static int by_load(const void *left, const void *right)
{
	return COMPARE((*(struct neighbour *const *)right)->load,
		       (*(struct neighbour *const *)left)->load);
}

void suspect_settle(struct suspect *suspect, const struct trace_info *info)
{
	scoped_free bool *is_shared = alloc_zeroed(info->devices.count + 1, sizeof(bool));
	u32_vec stack = { 0 };

	find_own(suspect, info);
	trace_info_list_stack(info, suspect->device_number, &stack);
	vec_for_each(device, &stack)
		is_shared[*device] = true;
	vec_free(&stack);
	/* In a classic trace, only its own I/O shows the devices below it. */
	vec_for_each(each, &suspect->nearby)
		is_shared[each->io.device] |= each->is_own;
	dict_for_each(entry, &suspect->others) {
		const struct neighbour *neighbour = dict_value(entry);

		if (is_shared[neighbour->key.device] && !neighbour->is_passed_down) {
			*vec_add(&suspect->neighbours) = neighbour;
			suspect->load += neighbour->load;
		}
	}
	vec_sort(&suspect->neighbours, by_load);
	suspect->filler =
		vec_best(each, &suspect->fillers, is_shared[each->key.device], (double)each->bytes);
}
