/* The names of C++ functions, as their source has them. */
#pragma once

/* To free: a stack with one frame a line. A name that cannot be read stays as it is. */
char *demangle_stack(const char *stack);
