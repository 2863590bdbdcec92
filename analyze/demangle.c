#include "analyze/demangle.h"

#include <setjmp.h>

#include "common/vec.h"

/* Its header has a declaration of its own for basename(). */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* A short name can stand for one of any length. */
#define LONGEST_NAME 4096

struct name {
	char text[LONGEST_NAME];
	size_t size;
	jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
	struct name *name = context;

	if (size > sizeof(name->text) - name->size)
		longjmp(name->too_long, 1);
	memcpy(name->text + name->size, piece, size);
	name->size += size;
}

static bool demangle(const char *symbol, struct name *name)
{
	name->size = 0;
	if (setjmp(name->too_long))
		return false;
	return cplus_demangle_v3_callback(symbol, DMGL_NO_OPTS, add_piece, name);
}

char *demangle_stack(const char *stack)
{
	byte_vec text = { 0 };
	struct name name;

	for (size_t size; *stack; stack += size) {
		scoped_free char *symbol = allocated(strndup(stack, size = strcspn(stack, "+\n")));

		if (demangle(symbol, &name))
			bytes_append(&text, name.text, name.size);
		else
			bytes_append(&text, stack, size);
		stack += size;
		size = strcspn(stack, "\n");
		size += stack[size] == '\n';
		bytes_append(&text, stack, size);
	}
	*vec_add(&text) = '\0';
	return (char *)text.at;
}
