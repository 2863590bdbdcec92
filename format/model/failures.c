#include "format/model/failures.h"

/* A filesystem that has not even this part of its size left is full. */
#define FULL_SHARE 20

/* For a trace that does not say. */
#define USUAL_DISK (20 * GIB)

static uint64_t room_at_most(const struct trace_info *info, const struct event *call)
{
	const struct device_info *device =
		call->device < info->devices.count ? &info->devices.at[call->device] : NULL;

	if (!device || !device->sectors)
		return USUAL_DISK;
	vec_for_each(partition, &device->partitions)
		if (partition->number == event_filesystem(call))
			return partition->sectors << 9;
	return device->sectors << 9;
}

bool call_has_failed(const struct trace_info *info, const struct event *call)
{
	int64_t result = call_result(call);
	bool is_by_name = call->kind == EVENT_FILE_OPEN || call->kind == EVENT_FILE_RENAME ||
			  call->kind == EVENT_FILE_UNLINK || call->kind == EVENT_FILE_MAKE_FOLDER;

	if (likely(result >= 0) || !error_is_of_storage((int)result))
		return false;
	/* That is how a program learns that a mount was read-only all along. */
	if (result == -EROFS)
		return !is_by_name;
	if (result == -ETIMEDOUT || result == -ENOTCONN)
		return !call_may_await_peer(call);
	/* A refusal shows only that less is free than was asked for. */
	if (call->kind == EVENT_FILE_ALLOCATE && error_is_of_room(call->error))
		return call->allocated <= room_at_most(info, call) / FULL_SHARE;
	return true;
}
