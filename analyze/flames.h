/* Stacks as flame graphs take them. */
#pragma once

#include "track/io.h"

/* To free: "comm;outermost;...;innermost", without offsets. */
char *flames_fold(const char *comm, const char *kernel_stack, const char *user_stack);
