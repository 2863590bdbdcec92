/* The watch: sums, and no event. It has no program on a system call or on a context switch. */
#include "bpf/watch/deleters.bpf.h"
#include "bpf/watch/io.bpf.h"
#include "bpf/watch/waits.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
