#include "record/names/symbols.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdio.h>

/* The kernel does not say where a function ends. */
#define KERNEL_FUNCTION_LIMIT (256 * KIB)

/* Of one program. What lies beyond them is shown as a build-id and an offset. */
#define SYMBOL_TABLE_LIMIT (48 * MIB)
#define SYMBOL_LIMIT 2000000
#define PACKED_NAMES_LIMIT (32 * MIB)

static void add_symbol(struct symbols *symbols, uint64_t address, uint64_t size, const char *name,
		       size_t name_size)
{
	*vec_add(&symbols->sorted) =
		(struct symbol){ address, MIN(size, UINT32_MAX), symbols->names.count };
	bytes_append(&symbols->names, name, name_size);
	*vec_add(&symbols->names) = '\0';
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->name, b->name);
}

int symbols_read_kernel(struct symbols *symbols, struct error *err)
{
	scoped_input FILE *file = fopen("/proc/kallsyms", "re");
	scoped_free char *line = NULL;

	if (!file)
		return fail_errno(err, "cannot name stacks without /proc/kallsyms");
	symbols_free(symbols);
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		if (address && strlen(rest) > 3 && strchr("tTwW", rest[1]))
			add_symbol(symbols, address, KERNEL_FUNCTION_LIMIT, rest + 3,
				   strcspn(rest + 3, " \t\n"));
	}
	if (!symbols->sorted.count)
		return fail(err, EPERM,
			    "cannot name stacks: /proc/kallsyms hides its addresses; that needs "
			    "root and kernel.kptr_restrict below 2");
	vec_sort(&symbols->sorted, by_address);
	return 0;
}

/* 0 when the address is in no code. */
static uint64_t file_offset(Elf *program, uint64_t address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - segment.p_vaddr < segment.p_memsz)
			return address - segment.p_vaddr + segment.p_offset;
	return 0;
}

/* `source` is the program itself or its debugging file, and `fd` is that file. */
static void add_functions(struct symbols *symbols, int fd, Elf *source, Elf *program)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(source, section));) {
		GElf_Shdr header, names;
		GElf_Sym symbol;

		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) ||
		    header.sh_size > SYMBOL_TABLE_LIMIT ||
		    !gelf_getshdr(elf_getscn(source, header.sh_link), &names))
			continue;

		uint64_t first_name = packed_texts_add(&symbols->packed_names, fd, names.sh_offset,
						       MIN(names.sh_size, GIB), PACKED_NAMES_LIMIT);
		Elf_Data *data = elf_getdata(section, NULL);
		for (int i = 0;
		     gelf_getsym(data, i, &symbol) && symbols->sorted.count < SYMBOL_LIMIT; i++) {
			uint64_t offset = GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size
						  ? file_offset(program, symbol.st_value)
						  : 0;

			if (offset && symbol.st_name < names.sh_size &&
			    first_name + symbol.st_name <= UINT32_MAX)
				*vec_add(&symbols->sorted) =
					(struct symbol){ offset, MIN(symbol.st_size, UINT32_MAX),
							 first_name + symbol.st_name };
		}
	}
}

static bool read_build_id(Elf *program, uint8_t build_id[static BUILD_ID_SIZE])
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(program, i, &segment); i++) {
		Elf_Data *notes = segment.p_type == PT_NOTE
					  ? elf_getdata_rawchunk(program, (int64_t)segment.p_offset,
								 segment.p_filesz, ELF_T_NHDR)
					  : NULL;
		GElf_Nhdr note;

		for (size_t at = 0, name, value;
		     notes && (at = gelf_getnote(notes, at, &note, &name, &value));)
			if (note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_SIZE) {
				memcpy(build_id, (const char *)notes->d_buf + value, note.n_descsz);
				return true;
			}
	}
	return false;
}

static void add_debugging_file(struct symbols *symbols, Elf *program, const uint8_t *build_id)
{
	scoped(bytes_free) byte_vec digits = { 0 };

	append_build_id(&digits, build_id);

	scoped_free char *path =
		alloc_printf("/usr/lib/debug/.build-id/%.2s/%s.debug", digits.at, digits.at + 2);
	scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *debugging = elf_begin(fd, ELF_C_READ, NULL);
	add_functions(symbols, fd, debugging, program);
	elf_end(debugging);
}

void symbols_read_elf(struct symbols *symbols, int fd, uint8_t build_id[static BUILD_ID_SIZE])
{
	elf_version(EV_CURRENT);

	Elf *program = elf_begin(fd, ELF_C_READ, NULL);
	if (read_build_id(program, build_id))
		add_debugging_file(symbols, program, build_id);
	add_functions(symbols, fd, program, program);
	elf_end(program);
	vec_sort(&symbols->sorted, by_address);
}

void symbols_free(struct symbols *symbols)
{
	vec_free(&symbols->sorted);
	vec_free(&symbols->names);
	packed_texts_free(&symbols->packed_names);
}

size_t symbols_memory(const struct symbols *symbols)
{
	return symbols->sorted.count * sizeof(struct symbol) + symbols->packed_names.packed.count;
}

const char *symbols_find(const struct symbols *symbols, uint64_t address, uint64_t *offset)
{
	size_t after = 0;

	for (size_t end = symbols->sorted.count; after < end;) {
		size_t middle = (after + end) / 2;

		if (symbols->sorted.at[middle].address <= address)
			after = middle + 1;
		else
			end = middle;
	}
	if (!after)
		return NULL;

	const struct symbol *symbol = &symbols->sorted.at[after - 1];
	*offset = address - symbol->address;
	if (*offset >= symbol->size)
		return NULL;
	return symbols->names.count ? (const char *)symbols->names.at + symbol->name
				    : packed_texts_find(&symbols->packed_names, symbol->name);
}

void append_build_id(byte_vec *text, const uint8_t build_id[static BUILD_ID_SIZE])
{
	for (int i = 0; i < BUILD_ID_SIZE; i++)
		bytes_printf(text, "%02x", build_id[i]);
}
