#include "analyze/flames.h"

#include "analyze/demangle.h"
#include "common/values.h"
#include "common/vec.h"

static void append_frame(byte_vec *line, const char *frame, size_t size)
{
	bytes_append(line, ";", line->count > 0);
	for (size_t i = 0; i < size; i++)
		*vec_add(line) = frame[i] == ';' ? ':' : frame[i];
}

static void append_stack(byte_vec *line, const char *stack)
{
	for (const char *end = stack + strlen(stack), *start; end > stack;
	     end = start - (start > stack)) {
		const char *newline = memrchr(stack, '\n', end - stack);

		start = newline ? newline + 1 : stack;

		/*
		 * A frame without a function keeps its "+0x...", which is all that tells it apart.
		 */
		const char *plus = memrchr(start, '+', end - start);
		append_frame(line, start,
			     (plus && strncmp(plus, "+0x", 3) != 0 ? plus : end) - start);
	}
}

char *flames_fold(const char *comm, const char *kernel_stack, const char *user_stack)
{
	scoped_free char *readable = demangle_stack(user_stack);
	byte_vec line = { 0 };

	append_frame(&line, *comm ? comm : "-", MAX(strlen(comm), 1));
	append_stack(&line, readable);
	append_stack(&line, kernel_stack);
	*vec_add(&line) = '\0';
	return (char *)line.at;
}

void flames_say_frames(struct view *view, const char *stack, size_t limit)
{
	scoped(strings_free) string_vec frames = { 0 };

	parse_list(stack, "\n", &frames);
	for (size_t i = 0; i < MIN(frames.count, limit); i++)
		view_say(view, "    %s", frames.at[i]);
}
