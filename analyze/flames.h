/* Stacks as flame graphs take them. */
#pragma once

#include "common/view/view.h"
#include "track/io.h"

/* To free: "comm;outermost;...;innermost", without offsets. */
char *flames_fold(const char *comm, const char *kernel_stack, const char *user_stack);

/* For text alone: the innermost frames, indented, one a line. */
void flames_say_frames(struct view *view, const char *stack, size_t limit);
