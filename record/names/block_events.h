/*
 * One thread's way from records to events. Nearly all are block events, whose device, task, id and
 * origin repeat. It remembers those, and takes the translator's lock only for what is new.
 */
#pragma once

#include "record/names/translate.h"

#define RECENT_IDS_BITS 13

struct recent_device {
	uint32_t number;
	uint16_t index;
	uint8_t incarnation;
};

struct recent_task {
	struct task_stamp stamp;
	struct known_task *known;
};

struct recent_origin {
	uint64_t era;
	const struct task *task;
	uint64_t cgroup_id;
	struct file_stamp file;
	struct task_stamp dirtier;
	const struct origin *origin;
};

/* Start from its translator and zeroes, and again whenever that has forgotten anything. */
struct translation {
	struct translator *translator;
	struct worst worst;
	uint64_t era; /* in which a key stands for one path */
	struct recent_device devices[16];
	struct recent_task tasks[64];
	struct recent_origin origins[64];
	struct id_entry *ids[1 << RECENT_IDS_BITS];
};

/* Before and after the records of one ring. */
void translation_begin(struct translation *translation);
void translation_end(struct translation *translation);

/*
 * Fills all of `event` but its CPU and sequence number. The `value` of a G or a C is the time at
 * which its I/O began: take that for the index, and clear it. Returns 0 for a record that is no
 * event.
 */
int translate(struct translation *translation, size_t cpu, const struct record_header *record,
	      struct event *event, struct error *err);
