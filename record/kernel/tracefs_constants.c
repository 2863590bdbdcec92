#include "record/kernel/tracefs_constants.h"

#include <ctype.h>
#include <glob.h>

#include "record/kernel/libbpf.h"

static void add_enums(struct dict *constants, const struct btf *btf, uint32_t first_type)
{
	for (uint32_t id = first_type; id < btf__type_cnt(btf); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			const char *name = btf__name_by_offset(btf, btf_enum(type)[i].name_off);

			*(int *)dict_slot(constants, name, strlen(name)) = btf_enum(type)[i].val;
		}
	}
}

void constants_learn(struct dict *constants, const char *system)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	scoped_free char *pattern = alloc_printf("/sys/kernel/btf/%s*", system);
	scoped(globfree) glob_t modules = { 0 };

	if (!kernel)
		return;
	add_enums(constants, kernel, 1);
	glob(pattern, 0, NULL, &modules);
	for (size_t i = 0; i < modules.gl_pathc; i++) {
		struct btf *module = btf__parse_raw_split(modules.gl_pathv[i], kernel);

		if (module)
			add_enums(constants, module, btf__type_cnt(kernel));
		btf__free(module);
	}
	btf__free(kernel);
}

static size_t token_size(const char *text)
{
	size_t size = 1;

	if (*text == '"') {
		for (; text[size] && text[size] != '"'; size++)
			size += text[size] == '\\' && text[size + 1];
		return size + !!text[size];
	}
	/* With the arrow before it, a field's name is no constant. */
	size += !strncmp(text, "->", 2);
	while ((isalnum((unsigned char)*text) || *text == '_' || size > 1) &&
	       (isalnum((unsigned char)text[size]) || text[size] == '_'))
		size++;
	return size;
}

char *constants_fill_in(const struct dict *constants, const char *format)
{
	const char *printing = strstr(format, "print fmt: ");
	byte_vec out = { 0 };

	printing = printing ? printing + strlen("print fmt: ") : format + strlen(format);
	bytes_printf(&out, "%.*s", (int)(printing - format), format);
	for (size_t size; *printing; printing += size) {
		const int *constant = dict_get(constants, printing, size = token_size(printing));

		if (constant && size > 3 && printing[size] != '(')
			bytes_printf(&out, "%d", *constant);
		else
			bytes_printf(&out, "%.*s", (int)size, printing);
	}
	return (char *)out.at;
}
