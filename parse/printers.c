#include "parse/printers.h"

#include <inttypes.h>
#include <traceevent/event-parse.h>

#include "format/model/bytes.h"

#define NVME_COMMAND_SIZE 24

enum {
	NVME_WRITE = 0x01,
	NVME_READ = 0x02,
	NVME_WRITE_ZEROES = 0x08,
	NVME_DATASET = 0x09,
	NVME_ZONE_APPEND = 0x7d
};

struct printers {
	const struct trace_info *info;
	struct tep_handle *library;
	VEC(struct tep_event *) parsed;
	struct trace_seq text;
};

/* libtraceevent cannot pass an array to a function, so they read their fields from here. */
static struct tep_event *current_event;
static struct tep_record current_record;

static struct cursor field(const char *name)
{
	int size = 0;
	const uint8_t *data =
		tep_get_field_raw(NULL, current_event, name, &current_record, &size, false);

	return (struct cursor){ .at = data, .left = data ? size : 0 };
}

static unsigned long long print_disk_name(struct trace_seq *text, unsigned long long *arguments)
{
	struct cursor name = field("disk");

	(void)arguments;
	if (name.left && *name.at)
		trace_seq_printf(text, "disk=%.*s, ", (int)name.left, name.at);
	return 0;
}

static unsigned long long print_any_command(struct trace_seq *text, unsigned long long *arguments)
{
	struct cursor command = field("cdw10");

	(void)arguments;
	for (int i = 0; i < NVME_COMMAND_SIZE; i++)
		trace_seq_printf(text, "%s%02" PRIx64, i ? " " : "cdw10=", cursor_le(&command, 1));
	return 0;
}

static unsigned long long print_io_command(struct trace_seq *text, unsigned long long *arguments)
{
	struct cursor command = field("cdw10");
	uint64_t opcode = arguments[1];

	if (opcode == NVME_DATASET) {
		trace_seq_printf(text, "nr=%" PRIu64, cursor_le(&command, 4));
		trace_seq_printf(text, ", attributes=%" PRIu64, cursor_le(&command, 4));
	} else if (opcode == NVME_READ || opcode == NVME_WRITE || opcode == NVME_WRITE_ZEROES ||
		   opcode == NVME_ZONE_APPEND) {
		trace_seq_printf(text, "slba=%" PRIu64, cursor_le(&command, 8));
		trace_seq_printf(text, ", len=%" PRIu64, cursor_le(&command, 2));
		trace_seq_printf(text, ", ctrl=0x%" PRIx64, cursor_le(&command, 2));
		trace_seq_printf(text, ", dsmgmt=%" PRIu64, cursor_le(&command, 4));
		trace_seq_printf(text, ", reftag=%" PRIu64, cursor_le(&command, 4));
	} else {
		print_any_command(text, arguments);
	}
	return 0;
}

static void add_command_printer(struct tep_handle *library, tep_func_handler print, char *name)
{
	tep_register_print_function(library, print, TEP_FUNC_ARG_STRING, name, TEP_FUNC_ARG_PTR,
				    TEP_FUNC_ARG_INT, TEP_FUNC_ARG_PTR, TEP_FUNC_ARG_VOID);
}

struct printers *printers_create(const struct trace_info *info)
{
	struct printers *printers = alloc_one(struct printers);
	struct tep_handle *library = printers->library = allocated(tep_alloc());

	printers->info = info;
	trace_seq_init(&printers->text);
	tep_set_long_size(library, info->long_size == 4 ? 4 : 8);
	tep_set_file_bigendian(library, info->is_big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_load_plugins(library);
	tep_register_print_function(library, print_disk_name, TEP_FUNC_ARG_STRING,
				    "nvme_trace_disk_name", TEP_FUNC_ARG_PTR, TEP_FUNC_ARG_PTR,
				    TEP_FUNC_ARG_VOID);
	add_command_printer(library, print_io_command, "nvme_trace_parse_nvm_cmd");
	add_command_printer(library, print_any_command, "nvme_trace_parse_admin_cmd");
	add_command_printer(library, print_any_command, "nvme_trace_parse_fabrics_cmd");
	return printers;
}

const char *printers_print(struct printers *printers, size_t tracepoint, void *record, size_t size)
{
	const struct tracepoint_info *description = &printers->info->tracepoints.at[tracepoint];
	struct tep_event **parsed = vec_slot(&printers->parsed, tracepoint);

	if (!*parsed && description->format && description->system)
		tep_parse_format(printers->library, parsed, description->format,
				 strlen(description->format), description->system);
	if (!*parsed)
		return "";

	current_event = *parsed;
	current_record = (struct tep_record){ .data = record, .size = (int)size };
	trace_seq_reset(&printers->text);
	if (current_event->flags & TEP_EVENT_FL_FAILED)
		tep_print_fields(&printers->text, record, (int)size, current_event);
	else
		tep_print_event(printers->library, &printers->text, &current_record, "%s",
				TEP_PRINT_INFO);
	trace_seq_terminate(&printers->text);
	return printers->text.buffer;
}
