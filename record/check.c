#include "record/check.h"

#include <stdio.h>

#include "common/text.h"
#include "record/coverage.h"
#include "record/names/devices.h"
#include "record/names/host.h"

static void print_ability(bool has_it, const char *what, const char *detail)
{
	scoped_free char *line = alloc_printf("%-4s %s%s%s", has_it ? "yes" : "no", what,
					      detail ? ": " : "", detail ? detail : "");
	scoped_free char *printable = text_printable(line);

	puts(printable);
}

static void print_block_events(const struct probes *probes)
{
	scoped_free char *detail = alloc_printf(
		"%s for each CPU%s%s", text_size(probes->rings.size).text,
		probes->is_portable ? ", by the slower programs for older kernels" : "",
		probes->settings.copies > 1
			? ", with spare programs because this kernel preempts them"
			: "");

	print_ability(true, "block events and their owners", detail);
}

static void print_operations(const struct trace_info *info, const char *what)
{
	const char *method = info->operations.at->method;
	scoped_free char *detail = alloc_printf(
		"by %s%s", method,
		strcmp(method, "tracepoints")
			? ""
			: ", which slows every system call a little; --no-files avoids that");

	print_ability(true, what, detail);
}

static void check_stacks(struct recording *recording)
{
	struct error err;

	recording->info.stacks = STACKS_KERNEL;

	bool has_symbols = translator_init(&recording->translator, &recording->options,
					   &recording->info, &recording->kernel, &err) >= 0;

	print_ability(has_symbols, "kernel stacks, which tell the reasons of waits",
		      has_symbols ? NULL : err.text);
}

static void check_task_samples(void)
{
	struct task_iterator *iterator = task_iterator_create();

	print_ability(true, "task samples", iterator ? "by BPF" : "from /proc");
	task_iterator_destroy(iterator);
}

int check_machine(struct recording *recording, struct error *err)
{
	static const char *const filesystems[] = { "ext4", "xfs", "btrfs" };
	struct options *options = &recording->options;
	struct trace_info *info = &recording->info;
	scoped(strings_free) string_vec types = { 0 };

	options->is_quiet = true;
	TRY(host_describe(info, err));
	printf("Linux %s on %s\n", info->kernel, info->machine);
	fflush(stdout);
	TRY(devices_choose(options, info, err));
	TRY(kernel_open(&recording->kernel, err));
	coverage_survey(options, info, &types);
	for (size_t i = 0; !options_name_devices(options) && i < ARRAY_SIZE(filesystems); i++)
		if (!coverage_has_type(&types, filesystems[i]))
			*vec_add(&types) = alloc_string(filesystems[i]);
	TRY(probes_attach(&recording->probes, options, &recording->kernel, &types, info, err));

	print_block_events(&recording->probes);
	vec_for_each(what, &recording->probes.recorded) {
		if (!strcmp(*what, FILE_OPERATIONS))
			print_operations(info, *what);
		else
			print_ability(true, *what, NULL);
	}
	check_stacks(recording);
	check_task_samples();
	vec_for_each(gap, &info->unavailable)
		print_ability(false, gap->name, gap->reason);
	return 0;
}
