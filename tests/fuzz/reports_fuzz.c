/* The tracker and every report, on events that are near enough to one another to pair. */
#include "analyze/command.h"
#include "common/values.h"
#include "format/model/bytes.h"
#include "format/model/contents.h"
#include "format/model/names.h"
#include "format/native/writer.h"
#include "tests/fuzz/fuzz.h"

static const char *const commands[] = {
	"summary",
	"summary --json --since 0.001 --until 1 --comm a",
	"summary 0.01",
	"summary 0.3 --since 0.001 --until 2 --op write",
	"info --verify",
	"btt -A -X",
	"btt --json -a -I /dev/null -p /dev/null",
	"top 0.5 --wide",
	"top --by file --csv",
	"top --by container",
	"summary --json --jobs=3",
	"metrics",
	"hist -DFQ 1",
	"hist --files --json",
	"snoop -Q",
	"ios --json",
	"slower 0",
	"stacks",
	"stacks --folded",
	"waits --by stack",
	"waits --folded",
	"why",
	"why --ios --json",
	"html -o /dev/null",
	"tasks --batch --threads",
};

static const struct task tasks[] = { { 1, 1, "a", 1, "/a", "web\"", 7, 7 },
				     { 2, 1, "b\033", 1, "/a", "a.service", 8, 7 },
				     { 3, 3, "", 0, "", "", 0, 0 },
				     { 0, 0, "swapper", 0, "", "", 0, 0 } };
static const struct origin origins[] = {
	{ 0, "", "", NULL, &tasks[1], &tasks[2], 1, "/x", "", "", "f+1\nmutex_lock+2", "" },
	{ 2, "/b", "b", &tasks[0], NULL, &tasks[0], 2, "/y\n", "/x", "io.max", "\n\n;+",
	  "0+0x1\n" },
	{ 0, "", "", NULL, NULL, NULL, 0, "", "", "", "xlog_wait", "" },
};

/* Mostly small, sometimes anything. */
static uint64_t take_number(struct cursor *in, unsigned shift)
{
	uint64_t small = cursor_le(in, 1);

	return small == 255 ? cursor_le(in, 8) : small << shift;
}

static struct event take_event(struct cursor *in, uint64_t time)
{
	unsigned who = cursor_le(in, 1);
	struct event event = { .task = &tasks[who % 4],
			       .origin = who / 4 % 4 ? &origins[who / 4 % 4 - 1] : NULL,
			       .device = who / 16 % 4 % 3,
			       .cpu = who / 64 % 2 };

	event.kind = cursor_le(in, 1) % EVENT_KIND_COUNT;
	event.time = add_saturating(time, take_number(in, who / 128 * 20));
	event.flags = cursor_le(in, 2) | cursor_le(in, 1) << 24;
	event.sector = take_number(in, 0);
	event.bytes = take_number(in, 9);
	event.value = take_number(in, kind_of(&event)->stamp == STAMP_MOMENT ? 0 : 20);
	event.detail = take_number(in, event.kind == EVENT_REMAP ? 32 : 0);
	event.id = take_number(in, 0);
	event.error = event.id > 200 ? -EIO : 0;
	return event;
}

static int open_memory(void *context, unsigned stream, FILE **file, const char **name,
		       struct error *err)
{
	(void)stream, (void)err;
	*file = context;
	*name = "memory";
	return 0;
}

static char *write_trace(struct cursor *in, bool is_classic, bool is_light)
{
	scoped(trace_info_free) struct trace_info info = {
		.source = alloc_string(is_classic ? "blktrace" : "bpf"),
		.ext4_probes = alloc_string("fentry"),
		.task_backend = alloc_string("bpf"),
		.stacks = STACKS_USER,
		.anchor_wall = !is_classic,
	};
	scoped_free char *bytes = NULL;
	size_t size;
	FILE *file = open_memstream(&bytes, &size);
	struct writer *writer;
	struct error err;

	if (!is_classic) {
		contents_derive(&info);
		info.holds |= HOLDS_WAITS | (is_light ? HOLDS_LIGHT_REQUESTS : 0);
	}
	for (int number = 1; number <= 3; number++)
		trace_info_device(&info, number, &err);
	writer_create(&info, &(struct writer_output){ .open = open_memory, .context = file },
		      &writer, &err);
	for (struct event event = { 0 }; in->left;) {
		event = take_event(in, event.time);
		if (event.kind)
			writer_add(writer, &event, &err);
	}
	writer_finish(writer, 0, &err);
	writer_destroy(writer);
	fclose(file);
	return fuzz_file(bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = { .at = data, .left = size };
	unsigned choice = cursor_le(&in, 1);
	scoped_free char *line =
		alloc_printf("analyze %s %s", commands[choice / 2 % ARRAY_SIZE(commands)],
			     write_trace(&in, choice % 2, choice >= 128));
	scoped(strings_free) string_vec words = { 0 };
	char *argv[16] = { 0 };

	parse_list(line, " ", &words);
	memcpy(argv, words.at, words.count * sizeof(*argv));
	analyze_command((int)words.count, argv);
	return 0;
}
