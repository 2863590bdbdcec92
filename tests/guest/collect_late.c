/*
 * Reads, writes and syncs through a ring that defers its completions, and asks for each either at
 * once or a quarter of a second later.
 *
 *   collect_late FILE at-once|late
 */
#include <fcntl.h>
#include <liburing.h>

#include "common/base.h"

#define BLOCK 4096
#define SINGLE_ISSUER (1u << 12)
#define DEFER_TASKRUN (1u << 13)

static _Alignas(BLOCK) char buffer[BLOCK];

static bool collect(struct io_uring *ring, bool is_late)
{
	struct io_uring_cqe *completion;

	io_uring_submit(ring);
	if (is_late)
		usleep(250000);
	if (io_uring_wait_cqe(ring, &completion) || completion->res < 0)
		return false;
	io_uring_cqe_seen(ring, completion);
	return true;
}

int main(int argc, char **argv)
{
	int fd = argc == 3 ? open(argv[1], O_RDWR | O_DIRECT) : -1;
	bool is_late = argc == 3 && !strcmp(argv[2], "late");
	struct io_uring ring;

	if (fd < 0 || io_uring_queue_init(4, &ring, SINGLE_ISSUER | DEFER_TASKRUN))
		return 1;
	io_uring_prep_read(io_uring_get_sqe(&ring), fd, buffer, BLOCK, 0);
	if (!collect(&ring, is_late))
		return 1;
	io_uring_prep_write(io_uring_get_sqe(&ring), fd, buffer, BLOCK, 0);
	if (!collect(&ring, is_late))
		return 1;
	io_uring_prep_fsync(io_uring_get_sqe(&ring), fd, 0);
	return !collect(&ring, is_late);
}
