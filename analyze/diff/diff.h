/*
 * `diff`: two traces side by side, with a change called one only when noise does not explain it.
 *
 * A figure's range is the wider of two: what chance allows so many samples, and what the figure's
 * wandering between steps of its own trace allows. A ledger has the steps,
 * estimates.c makes figures with ranges, report.c compares them, and rules.c is the gate.
 */
#pragma once

#include "analyze/report.h"
#include "ledger/fill.h"
#include "ledger/meter.h"

/* What a row is about: a class of I/O, or from CLASS_COUNT on a kind of file operation. */
#define SUBJECTS (CLASS_COUNT + EVENT_KIND_COUNT - EVENT_FILE_READ)
#define METRICS 13

static inline unsigned call_of_subject(unsigned subject)
{
	return subject - CLASS_COUNT + EVENT_FILE_READ;
}

enum basis {
	OF_COUNT,
	OF_BYTES,
	OF_DEPTH,
	OF_SIZE,
	OF_LATENCY,
	OF_DEVICE_TIME
};

struct metric {
	const char *key, *heading;
	enum basis basis;
	unsigned per_thousand;
	bool is_of_calls;
};

extern const struct metric diff_metrics[METRICS];

static inline bool metric_is_time(const struct metric *metric)
{
	return metric->basis == OF_LATENCY || metric->basis == OF_DEVICE_TIME;
}

/* A figure, and the range that noise allows it. */
struct estimate {
	bool is_known, is_firm;
	double value, low, high;
	uint64_t samples;
};

struct device_estimates {
	char *kernel_name;
	const char *name; /* one of these two */
	char *title;	  /* a volume keeps it over a reboot, unlike the kernel's name */
	struct estimate of[SUBJECTS][METRICS];
};

/* They double in length as the trace goes on, so it ends with at least half of these. */
#define STEPS 16

/* The books of one trace's ledger. */
struct steps_books {
	struct ledger ledger;
	struct book *requests, *bios, *calls;
};

/* estimates.c */
void steps_attach(struct steps_books *books, struct scan *scan);
void estimate_device(const struct meter *meter, const struct steps_books *books, unsigned device,
		     struct device_estimates *estimates);

enum change_verdict {
	VERDICT_TOO_FEW,
	VERDICT_NO_CHANGE,
	VERDICT_HIGHER,
	VERDICT_LOWER,
};

enum change_verdict estimates_judge(struct estimate a, struct estimate b);
struct short_text metric_text(const struct metric *metric, double value);

/* One row of the table. */
struct comparison {
	const struct device_estimates *a, *b;
	const char *name; /* of the device, or of the two */
	unsigned subject;
	const struct metric *metric;
};

const char *subject_name(unsigned subject);

/* rules.c */
struct rule {
	const char *typed;
	string_vec selectors; /* devices and subjects */
	bool metrics[METRICS];
	bool is_upper, is_relative;
	double limit; /* if it is relative, on B over A */
	bool was_tested;
};

struct gate {
	VEC(struct rule) rules;
	string_vec broken, within_noise; /* sentences */
};

/* Exits on a usage error. */
void gate_add_rule(struct gate *gate, const char *typed, const struct argp_state *state);
void gate_test(struct gate *gate, const struct comparison *row);

/* Fails if a rule had nothing to test, since that must not pass for a success. */
int gate_check_tested(const struct gate *gate, struct error *err);
void gate_show(const struct gate *gate, struct view *view);
void gate_free(struct gate *gate);

/* mishaps.c */
struct mishap {
	char *text;
	uint64_t count;
	enum trouble_kind kind;
	uint16_t error; /* 0 for a hang */
};

struct mishaps {
	VEC(struct mishap) all;
	uint64_t ios, longest; /* that completed */
	uint64_t longest_call;
	bool may_hide_some;
};

void mishaps_attach(struct mishaps *mishaps, struct scan *scan);

/* After a pass. */
void mishaps_gather(struct mishaps *mishaps, struct scan *scan, const struct meter *meter);
void mishaps_free(struct mishaps *mishaps);

/* With any rule at all, these break the gate. */
void gate_test_mishaps(struct gate *gate, const struct mishaps *a, const struct mishaps *b);
