/*
 * What static tracepoints tell of filesystems and waits, whichever method times the calls. It is
 * one object, because loading each costs a search of the kernel's types.
 *
 * Some kernels insist on a check for NULL before any argument of a tracepoint is followed.
 */
#include "bpf/calls/uring.bpf.h"
#include "bpf/filesystems/btrfs.bpf.h"
#include "bpf/filesystems/ext4.bpf.h"
#include "bpf/filesystems/writeback.bpf.h"
#include "bpf/filesystems/xfs.bpf.h"
#include "bpf/waits/waits.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
