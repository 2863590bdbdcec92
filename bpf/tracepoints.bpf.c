/*
 * What static tracepoints tell of filesystems and waits, whichever method times the calls. It is
 * one object, because loading each costs a search of the kernel's types.
 *
 * Some kernels insist on a check for NULL before any argument of a tracepoint is followed.
 */
#include "bpf/btrfs.bpf.h"
#include "bpf/ext4.bpf.h"
#include "bpf/uring.bpf.h"
#include "bpf/waits.bpf.h"
#include "bpf/writeback.bpf.h"
#include "bpf/xfs.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
