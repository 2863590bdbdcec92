/*
 * Where file operations are seen, by each of three methods. A program's name begins with its method
 * and its group, by which record/kernel/file_probes.c picks it.
 */
#include "bpf/calls/by_tracepoints.bpf.h"

/* A probe in a function needs the registers of its system call, which older kernels do not give. */
#if !PORTABLE
#include "bpf/calls/by_functions.bpf.h"
#endif

char LICENSE[] SEC("license") = "Dual BSD/GPL";
