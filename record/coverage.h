/* What the chosen devices cover and what they leave out, which a user learns best at the start. */
#pragma once

#include "format/model/info.h"
#include "record/options.h"

/* For the trace. Once all are known, the second function tells the user. */
void coverage_note_gap(struct trace_info *info, enum gap_topic topic, const char *name,
		       const char *reason);
void coverage_tell_gaps(const struct trace_info *info);

/*
 * Adds the types of the filesystems on the recorded devices, each once. Notes the layers and the
 * filesystems that are missing, with the option that adds them.
 */
void coverage_survey(const struct options *options, struct trace_info *info, string_vec *types);

bool coverage_has_type(const string_vec *types, const char *type);
