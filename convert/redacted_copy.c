#include "convert/redacted_copy.h"

#include "common/program.h"
#include "convert/conversion.h"
#include "convert/redact.h"

/* A filter with one list of names, and the pseudonyms of all that it has matched. */
struct selection {
	struct filter typed;
	struct dict matches;
};

struct translation {
	struct conversion conversion;
	struct selection comms, cgroups, containers, files;
	struct owner last;
};

static void translation_free(struct translation *translation)
{
	scan_close(&translation->conversion.scan);
	redactor_free(&translation->conversion.redactor);
	dict_free(&translation->comms.matches);
	dict_free(&translation->cgroups.matches);
	dict_free(&translation->containers.matches);
	dict_free(&translation->files.matches);
}

static void offer(struct selection *selection, struct owner owner, const char *pseudonym)
{
	if (*pseudonym && filter_picks_owners(&selection->typed) &&
	    filter_wants_owner(&selection->typed, owner))
		dict_add(&selection->matches, pseudonym, strlen(pseudonym));
}

static void offer_owner(struct translation *translation, struct owner owner, struct owner clean)
{
	if (!owner.task)
		return;
	offer(&translation->comms, owner, clean.task->comm);
	offer(&translation->cgroups, owner, owner_cgroup(clean));
	offer(&translation->containers, owner, owner_container(clean));
	offer(&translation->files, owner, owner_path(clean));
}

static void on_event(void *context, const struct event *event)
{
	struct translation *translation = context;
	struct owner owner = { event->task, event->origin };
	struct event clean;

	if ((owner.task == translation->last.task && owner.origin == translation->last.origin) ||
	    !redact_event(&translation->conversion.redactor, event, &clean))
		return;
	translation->last = owner;
	offer_owner(translation, owner, (struct owner){ clean.task, clean.origin });
	if (!event->origin)
		return;
	offer_owner(translation, (struct owner){ event->origin->dirtier, event->origin },
		    (struct owner){ clean.origin->dirtier, clean.origin });
	offer_owner(translation, (struct owner){ event->origin->initiator, event->origin },
		    (struct owner){ clean.origin->initiator, clean.origin });
}

static void forget_last(void *context)
{
	((struct translation *)context)->last = (struct owner){ 0 };
}

static void take_matches(const struct selection *selection, string_vec *names)
{
	bool selects = names->count;

	strings_free(names);
	dict_for_each(entry, &selection->matches)
		*vec_add(names) = alloc_string(entry->key);
	if (selects && !names->count)
		*vec_add(names) = alloc_string("(nothing)");
}

/* A device keeps its number. */
static int number_devices(const device_vec *devices, string_vec *names, struct error *err)
{
	vec_for_each(name, names) {
		struct error ignored;
		int index = device_named(devices, *name, &ignored);

		TRY(check_device_name(devices, *name, err));
		if (index < 0)
			continue;
		free(*name);
		*name = alloc_printf("%u,%u", device_major(devices->at[index].number),
				     device_minor(devices->at[index].number));
	}
	return 0;
}

int redacted_copy_make(string_vec *traces, struct filter *filter, bool *damaged, struct error *err)
{
	const struct filter everything = { .dialect = filter->dialect };
	scoped(translation_free) struct translation translation = {
		.conversion = { .output = "a temporary file", .redact = true },
		.comms.typed.comms = filter->comms,
		.cgroups.typed.cgroups = filter->cgroups,
		.containers.typed.containers = filter->containers,
		.files.typed.files = filter->files,
	};
	struct scan *scan = &translation.conversion.scan;
	scoped_free char *path = NULL;

	TRY(scan_open(scan, traces, &everything, &(struct reader_options){ .warn = program_warn },
		      err));
	TRY(scratch_file(&translation.conversion.scratch, &path, err));
	scan_add_sink(scan, (struct scan_sink){ .event = on_event,
						.keep_names = forget_last,
						.context = &translation });
	TRY(native_form.run(&translation.conversion, err));
	TRY(number_devices(&reader_info(scan->reader)->devices, &filter->devices, err));
	take_matches(&translation.comms, &filter->comms);
	take_matches(&translation.cgroups, &filter->cgroups);
	take_matches(&translation.containers, &filter->containers);
	take_matches(&translation.files, &filter->files);
	*damaged |= reader_totals(scan->reader)->damaged;
	strings_free(traces);
	*vec_add(traces) = alloc_string(path);
	return 0;
}
