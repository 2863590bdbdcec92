#include "record/output/messages.h"

#include "record/output/spool.h"

static struct spool *spool;
static struct spooled_file own_stderr = { .fd = STDERR_FILENO };
static FILE *direct;

static ssize_t take(void *cookie, const char *data, size_t size)
{
	(void)cookie;
	spool_write(spool, &own_stderr, data, size);
	return (ssize_t)size;
}

void messages_detach(void)
{
	spool = spool_create(SPOOL_GOES_ON);
	if (!spool)
		return;
	direct = stderr;
	stderr = allocated(fopencookie(NULL, "w", (cookie_io_functions_t){ .write = take }));
	setvbuf(stderr, NULL, _IONBF, 0);
}

void messages_rejoin(void)
{
	if (!spool)
		return;
	fclose(stderr);
	stderr = direct;
	spool_destroy(spool);
	spool = NULL;
}
