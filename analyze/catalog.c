#include "analyze/catalog.h"

#include "common/view/options.h"

const struct report *const reports[] = {
	&summary_report,   &info_report,     &btt_report,
	&top_report,	   &stacks_report,   &slower_report,
	&snoop_report,	   &hist_report,     &ios_report,
	&incidents_report, &why_report,	     &budget_report,
	&waits_report,	   &workload_report, &diff_report,
	&html_report,	   &metrics_report,  &tasks_report,
	&status_report,	   &share_report,    NULL,
};

const struct report *report_named(const char *word)
{
	const struct report *const *report = reports;

	while (*report && strcmp(word, (*report)->name) != 0)
		report++;
	return *report;
}

/* Whether `word` is one of these long options, or short for one. */
static bool is_among(const char *word, const struct argp_option *options)
{
	if (strncmp(word, "--", 2) != 0 || !word[2])
		return false;
	for (; options->name; options++)
		if (strstr(options->name, word + 2) == options->name)
			return true;
	return false;
}

int catalog_find(int argc, char **argv)
{
	bool may_be_value = false, is_first = true;
	int found = 0;

	for (int at = 1; at < argc && strcmp(argv[at], "--") != 0; at++) {
		const char *word = argv[at];
		bool is_option = word[0] == '-' && word[1];
		bool is_format = is_among(word, view_options.options);
		bool is_filter = is_among(word, filter_options.options);

		/* After other options, a trace that has a report's name is still a trace. */
		if (report_named(word) && (is_first || !word_is_trace(word)))
			found = at;
		if (!is_option && !may_be_value)
			break;
		is_first &= is_format;
		may_be_value = is_option && !is_format && !is_filter;
		at += is_filter;
	}
	return found;
}

int catalog_check_word(const char *word, struct error *err)
{
	scoped(bytes_free) byte_vec names = { 0 };

	if (strpbrk(word, "./") || !access(word, F_OK) || word_is_trace(word))
		return 0;
	for (const struct report *const *report = reports; *report; report++)
		bytes_printf(&names, "%s%s", names.count ? ", " : "", (*report)->name);
	return fail(err, ENOENT, "no trace called %s, and no such report; the reports are %s", word,
		    names.at);
}
