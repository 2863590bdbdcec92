#include "format/classic/mask_options.h"

#include "common/values.h"
#include "format/model/event.h"

#define CATEGORY_NAMES                                                                             \
	"read, write, flush, sync, queue, requeue, issue, complete, fs, pc, notify, ahead, meta, " \
	"discard, drv_data, fua"

static uint32_t category_flag(const char *name)
{
	scoped(strings_free) string_vec by_bit = { 0 };

	parse_list(CATEGORY_NAMES, ",", &by_bit);
	for (size_t bit = 0; bit < by_bit.count; bit++)
		if (!strcasecmp(name, by_bit.at[bit]))
			return 1u << bit;
	return strcasecmp(name, "barrier") ? 0 : FLAG_FLUSH;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	scoped(strings_free) string_vec names = { 0 };
	uint32_t *mask = state->input;
	uint64_t number;

	if (key == 'a') {
		parse_list(value, ",", &names);
		if (!names.count)
			argp_error(state, "-a takes one of: " CATEGORY_NAMES);
		vec_for_each(name, &names) {
			if (!category_flag(*name))
				argp_error(state,
					   "unknown action '%s'; -a takes one of: " CATEGORY_NAMES,
					   *name);
			*mask |= category_flag(*name);
		}
	} else if (key == 'A') {
		if (!parse_number(value, 16, FLAGS_CLASSIC_V1, &number) || !number)
			argp_error(state, "-A takes a hexadecimal mask from 1 to ffff");
		*mask = number;
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp_option option_table[] = {
	{ "act-mask", 'a', "ACTION", 0,
	  "Only block events of this category; repeat for more: " CATEGORY_NAMES, 0 },
	{ "set-mask", 'A', "HEX", 0, "The same, as blktrace's bit mask", 0 },
	{ 0 },
};

const struct argp mask_options = { .options = option_table, .parser = parse_option };
