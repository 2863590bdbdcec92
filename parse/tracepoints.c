#include "parse/tracepoints.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/program.h"
#include "common/system.h"
#include "format/model/limits.h"
#include "parse/printers.h"

#define TEXT_LIMIT 4096
#define SECONDS_LIMIT 2
#define MEMORY_LIMIT (256 * MIB)
#define FAILURE_LIMIT 4

struct question {
	uint64_t tracepoint;
	uint8_t record[LIMIT_TEXT];
};

static void confine(void)
{
	scoped_free char *pages = system_read_line("/proc/self/statm");
	rlim_t memory = strtoull(pages ? pages : "0", NULL, 10) * getpagesize() + MEMORY_LIMIT;

	setrlimit(RLIMIT_AS, &(struct rlimit){ memory, memory });
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0 });
	setrlimit(RLIMIT_NPROC, &(struct rlimit){ 0 });
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
}

static void answer_questions(const struct trace_info *info, int socket)
{
	static struct question question;
	struct printers *printers = printers_create(info);

	signal(SIGINT, SIG_IGN);
	dup2(socket, STDIN_FILENO);
	syscall(__NR_close_range, STDOUT_FILENO, ~0u, 0);
	confine();
	for (ssize_t size; (size = recv(STDIN_FILENO, &question, sizeof(question), 0)) > 0;) {
		alarm(SECONDS_LIMIT);

		const char *text = printers_print(printers, question.tracepoint, question.record,
						  size - offsetof(struct question, record));
		alarm(0);
		send(STDIN_FILENO, text, MIN(strlen(text) + 1, TEXT_LIMIT), MSG_NOSIGNAL);
	}
	_exit(0);
}

static bool start(struct tracepoint_decoder *decoder)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;

	pid_t process = fork();
	if (!process)
		answer_questions(decoder->info, ends[1]);
	close(ends[1]);
	if (process < 0) {
		close(ends[0]);
		return false;
	}
	decoder->process = process;
	decoder->socket = ends[0];
	return true;
}

static void stop(struct tracepoint_decoder *decoder)
{
	if (!decoder->process)
		return;
	close(decoder->socket);
	kill(decoder->process, SIGKILL);
	waitpid(decoder->process, NULL, 0);
	decoder->process = 0;
}

char *tracepoint_decode(struct tracepoint_decoder *decoder, const struct event *event)
{
	if (event->tracepoint >= decoder->info->tracepoints.count || !event->payload ||
	    *vec_slot(&decoder->is_harmful, event->tracepoint) ||
	    decoder->failures == FAILURE_LIMIT || (!decoder->process && !start(decoder)))
		return NULL;

	struct iovec parts[] = { { (void *)&event->tracepoint, sizeof(uint64_t) },
				 { (void *)event->payload->data, event->payload->size } };
	char text[TEXT_LIMIT];
	ssize_t size =
		sendmsg(decoder->socket, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 },
			MSG_NOSIGNAL) < 0
			? 0
			: recv(decoder->socket, text, sizeof(text), 0);
	if (size > 0)
		return *text ? allocated(strndup(text, size)) : NULL;

	const char *name = decoder->info->tracepoints.at[event->tracepoint].name;
	program_say("warning: the trace's description of %s cannot be followed, so its events are "
		    "shown in hexadecimal",
		    name ? name : "a tracepoint");
	decoder->is_harmful.at[event->tracepoint] = true;
	decoder->failures++;
	stop(decoder);
	return NULL;
}

void tracepoint_decoder_free(struct tracepoint_decoder *decoder)
{
	stop(decoder);
	vec_free(&decoder->is_harmful);
}
