/* --fail-if: rules such as "p99>+50%", "write:iops<-10%" and "sda:fsync:p99>20ms". */
#include <math.h>

#include "analyze/diff/diff.h"
#include "common/program.h"
#include "common/values.h"

#define FORM "such as 'p99>+50%%', 'write:iops<-10%%' or 'fsync:p99>20ms'"

/* By its key, which may lack its end; and "p99" is that of Q2C and of calls. */
static bool metric_is_called(const struct metric *metric, const char *word)
{
	size_t size = strlen(word);
	bool is_start =
		!strncasecmp(metric->key, word, size) &&
		(!metric->key[size] ||
		 text_matches(metric->key + size, "^_(ns|mean|p50_bytes|bytes|per_second)$"));

	return is_start ||
	       (metric->basis == OF_LATENCY && !strcasecmp(strchr(metric->heading, ' ') + 1, word));
}

static const struct metric *choose_metrics(struct rule *rule, const char *word)
{
	const struct metric *chosen = NULL;

	for (int i = 0; i < METRICS; i++)
		if (metric_is_called(&diff_metrics[i], word)) {
			rule->metrics[i] = true;
			chosen = &diff_metrics[i];
		}
	return chosen;
}

static bool parse_real(const char *text, const char *suffix, double *value)
{
	char *rest;

	*value = strtod(text, &rest);
	return rest != text && isfinite(*value) && !strcmp(rest, suffix);
}

static bool parse_limit(struct rule *rule, const struct metric *metric, const char *text)
{
	uint64_t amount = 0;
	bool is_valid;

	rule->is_relative = strchr(text, '%');
	if (rule->is_relative) {
		is_valid = parse_real(text, "%", &rule->limit) &&
			   *text == (rule->is_upper ? '+' : '-');
		rule->limit = 1 + rule->limit / 100;
		return is_valid && rule->limit > 0;
	}
	if (metric->basis == OF_COUNT || metric->basis == OF_DEPTH)
		return parse_real(text, "", &rule->limit) && !strchr("+-", *text);
	/* A time must have its unit. */
	is_valid = metric_is_time(metric)
			   ? text_matches(text, "[a-zA-Z]$") && parse_duration(text, 1, &amount)
			   : parse_size(text, 1, &amount);
	rule->limit = (double)amount;
	return is_valid;
}

static char *without_spaces(const char *text)
{
	char *copy = alloc_string(text), *end = copy;

	for (; *text; text++)
		if (!strchr(" \t\r\n", *text))
			*end++ = *text;
	*end = '\0';
	return copy;
}

void gate_add_rule(struct gate *gate, const char *typed, const struct argp_state *state)
{
	struct rule *rule = vec_add(&gate->rules);
	scoped_free char *text = without_spaces(typed);
	char *sign = strpbrk(text, "<>");

	*rule = (struct rule){ .typed = typed, .is_upper = sign && *sign == '>' };
	if (sign) {
		*sign = '\0';
		parse_list(text, ":", &rule->selectors);
	}
	if (!sign || !rule->selectors.count) {
		argp_error(state, "--fail-if takes a rule in quotes, " FORM);
		return;
	}

	scoped_free char *word = rule->selectors.at[--rule->selectors.count];
	const struct metric *metric = choose_metrics(rule, word);
	if (!metric)
		argp_error(state,
			   "--fail-if knows no metric '%s'; it has p50, p90, p99, iops, bytes, "
			   "size, depth, calls, "
			   "q2c_p50, q2c_p90, q2c_p99, d2c_p50, d2c_p99, call_p50, call_p90 and "
			   "call_p99",
			   word);
	else if (!parse_limit(rule, metric, sign + 1))
		argp_error(state,
			   "--fail-if cannot read the limit of '%s'. A rise is >+N%%, a fall is "
			   "<-N%%, and a time "
			   "needs its unit, " FORM,
			   typed);
}

static bool is_device(const struct device_estimates *device, const char *name)
{
	name += strncmp(name, "/dev/", strlen("/dev/")) ? 0 : strlen("/dev/");
	return device->title &&
	       (!strcmp(name, device->title) || !strcasecmp(name, device->kernel_name));
}

static bool applies_to(const struct rule *rule, const struct comparison *row)
{
	vec_for_each(word, &rule->selectors)
		if (strcasecmp(*word, subject_name(row->subject)) != 0 &&
		    !is_device(row->a, *word) && !is_device(row->b, *word))
			return false;
	return rule->metrics[row->metric - diff_metrics];
}

static bool is_past(const struct rule *rule, double a, double b)
{
	double limit = rule->is_relative ? a * rule->limit : rule->limit;

	return rule->is_upper ? b > limit : b < limit;
}

static bool breaks_firmly(const struct rule *rule, struct estimate a, struct estimate b)
{
	if (!rule->is_relative)
		return rule->is_upper ? b.low > rule->limit : b.is_firm && b.high < rule->limit;
	return is_past(rule, a.value, b.value) &&
	       (rule->is_upper ? b.low > a.high : b.high < a.low) &&
	       estimates_judge(a, b) != VERDICT_TOO_FEW;
}

/* A tail has few samples. But if the median has moved as far, and firmly, the tail did not by
 * chance. */
static bool median_breaks(const struct rule *rule, const struct comparison *row)
{
	for (int i = 0; i < METRICS; i++) {
		const struct metric *other = &diff_metrics[i];
		bool is_its_median = metric_is_time(other) && other->per_thousand == 500 &&
				     other->basis == row->metric->basis &&
				     other->is_of_calls == row->metric->is_of_calls;

		if (is_its_median && rule->is_relative &&
		    breaks_firmly(rule, row->a->of[row->subject][i], row->b->of[row->subject][i]))
			return true;
	}
	return false;
}

static char *describe(const struct rule *rule, const struct comparison *row, struct estimate a,
		      struct estimate b, const char *remark)
{
	scoped_free char *change =
		rule->is_relative
			? alloc_printf("went from %s to", metric_text(row->metric, a.value).text)
			: alloc_string("of B is");

	return alloc_printf("%s: %s %s %s %s %s%s.", rule->typed, row->name,
			    subject_name(row->subject), row->metric->heading, change,
			    metric_text(row->metric, b.value).text, remark);
}

void gate_test(struct gate *gate, const struct comparison *row)
{
	struct estimate a = row->a->of[row->subject][row->metric - diff_metrics];
	struct estimate b = row->b->of[row->subject][row->metric - diff_metrics];

	vec_for_each(rule, &gate->rules) {
		if (!applies_to(rule, row) || !b.is_known || (rule->is_relative && !a.is_known))
			continue;
		rule->was_tested = true;
		if (!is_past(rule, a.value, b.value))
			continue;
		if (breaks_firmly(rule, a, b))
			*vec_add(&gate->broken) = describe(rule, row, a, b, "");
		else if (median_breaks(rule, row))
			*vec_add(&gate->broken) =
				describe(rule, row, a, b, ", and its median confirms that");
		else
			*vec_add(&gate->within_noise) = describe(rule, row, a, b, "");
	}
}

int gate_check_tested(const struct gate *gate, struct error *err)
{
	vec_for_each(rule, &gate->rules)
		if (!rule->was_tested)
			return fail(err, ENODATA, "the rule '%s' fits no row that both traces have",
				    rule->typed);
	return 0;
}

static void show_sentences(struct view *view, const char *key, const char *lead,
			   const string_vec *sentences)
{
	view_list(view, key);
	vec_for_each(sentence, sentences) {
		view_string(view, NULL, *sentence);
		view_say(view, "%s %s", lead, *sentence);
		if (view->format != VIEW_TEXT)
			program_say("%s %s", lead, *sentence);
	}
	view_close(view);
}

void gate_show(const struct gate *gate, struct view *view)
{
	struct error ignored;

	if (!gate->rules.count)
		return;
	view_blank_line(view);
	show_sentences(view, "within_noise", "Past the limit, but within noise, of",
		       &gate->within_noise);
	show_sentences(view, "broken", "BROKEN", &gate->broken);
	if (!gate->broken.count && gate_check_tested(gate, &ignored) >= 0)
		view_say(view, "No rule is broken beyond noise.");
}

void gate_free(struct gate *gate)
{
	vec_for_each(rule, &gate->rules)
		strings_free(&rule->selectors);
	vec_free(&gate->rules);
	strings_free(&gate->broken);
	strings_free(&gate->within_noise);
}
