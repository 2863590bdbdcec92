/*
 * The kernel types that we read, with only the fields that we read. libbpf finds each field by name
 * in the running kernel, so the build needs nothing from the kernel that it runs on.
 */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/core/variant.h"

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct kernfs_node {
	__u64 id;
};

struct cgroup {
	int level;
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
	struct cgroup_subsys_state *subsys[1];
};

struct percpu_counter {
	__s64 count;
};

struct mm_struct {
	struct task_struct *owner;
	struct file *exe_file;
	struct percpu_counter rss_stat[4];
};

/* Until Linux 6.2. */
struct mm_struct___atomic_rss {
	struct mm_rss_stat {
		struct {
			__s64 counter;
		} count[4];
	} rss_stat;
};

struct rq {
	__u64 clock, clock_task;
	int cpu;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	__u64 exec_start, sum_exec_runtime;
	struct cfs_rq *cfs_rq;
};

struct signal_struct {
	__u64 sum_sched_runtime;
};

struct cred {
	struct {
		__u32 val;
	} euid;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct thread_info {
	__u32 status; /* x86 only */
};

struct task_io_accounting {
	__u64 read_bytes;
};

struct sched_info {
	__u64 last_arrival;
};

struct cfs_bandwidth {
	int nr_throttled;
};

struct task_group {
	struct task_group *parent;
	struct cfs_bandwidth cfs_bandwidth;
};

struct blk_plug {
	unsigned short rq_count;
};

struct task_struct {
	struct sched_info sched_info;
	struct task_group *sched_task_group;
	unsigned int in_iowait : 1;
	void *worker_private;
	struct thread_info thread_info;
	struct files_struct *files;
	struct fs_struct *fs;
	struct nameidata *nameidata;
	unsigned long nvcsw, min_flt, maj_flt;
	struct task_io_accounting ioac;
	struct mm_struct *mm;
	unsigned int __state;
	int exit_state, prio, static_prio;
	__u64 start_boottime;
	struct sched_entity se;
	struct signal_struct *signal;
	struct task_struct *real_parent, *group_leader;
	int on_cpu; /* a byte in newer kernels, so it is read as a bit field */
	const struct cred *real_cred;
	unsigned int flags;
	int pid, tgid;
	char comm[16];
	struct css_set *cgroups;
	struct blk_plug *plug;
	int wake_cpu;
};

/* Until Linux 5.14. */
struct task_struct___old {
	long state;
};

struct gendisk {
	int major, first_minor;
	__u64 diskseq;
	struct request_queue *queue;
};

struct request_queue {
	const struct blk_mq_ops *mq_ops;
	struct gendisk *disk;
};

struct block_device {
	__u64 bd_start_sect;
	struct gendisk *bd_disk;
	void *bd_holder;
	__u32 bd_dev;
};

struct bvec_iter {
	__u64 bi_sector;
	unsigned int bi_size;
};

struct cgroup_subsys_state {
	struct cgroup *cgroup;
};

struct blkcg {
	struct cgroup_subsys_state css;
};

struct blkcg_gq {
	struct blkcg *blkcg;
};

struct bio_vec {
	struct page *bv_page;
};

struct bio_set {
	unsigned int front_pad;
};

struct bio {
	struct bio *bi_next;
	struct bio_set *bi_pool;
	struct blkcg_gq *bi_blkg;
	struct bio_vec *bi_io_vec;
	unsigned short bi_vcnt;
	void *bi_private;
	struct block_device *bi_bdev;
	__u32 bi_opf;
	__u8 bi_status;
	struct bvec_iter bi_iter;
};

struct request {
	struct bio *bio, *biotail;
	struct request_queue *q;
	__u32 cmd_flags;
	unsigned int __data_len;
	__u64 __sector;
	__u64 start_time_ns, io_start_time_ns;
};

struct super_block {
	__u32 s_dev;
	unsigned long s_magic;
	void *s_fs_info;
	struct block_device *s_bdev;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct inode {
	unsigned short i_mode;
	unsigned int i_nlink;
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_generation;
	__s64 i_size;
	struct hlist_head i_dentry;
};

struct bdev_inode {
	struct block_device bdev;
	struct inode vfs_inode;
};

struct qstr {
	__u64 hash_len;
	const unsigned char *name;
};

struct hlist_bl_node {
	struct hlist_bl_node **pprev;
};

struct dentry {
	struct hlist_bl_node d_hash;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	struct hlist_node d_alias;
};

/* Until the union around d_alias lost its name. */
struct dentry___named_union {
	union {
		struct hlist_node d_alias;
	} d_u;
};

struct vfsmount {
	struct super_block *mnt_sb;
};

struct mount {
	struct vfsmount mnt;
	int mnt_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct nameidata {
	struct path path;
};

struct fs_struct {
	struct path root, pwd;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	struct address_space *f_mapping;
	unsigned int f_flags;
	__s64 f_pos;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct vm_area_struct {
	struct mm_struct *vm_mm;
	struct file *vm_file;
};

struct vm_fault {
	struct vm_area_struct *vma;
	unsigned long pgoff;
};

struct address_space {
	struct inode *host;
};

struct page {
	struct address_space *mapping;
};

struct kiocb {
	struct file *ki_filp;
	__s64 ki_pos;
	void (*ki_complete)(struct kiocb *, long);
	int ki_flags;
};

struct iov_iter {
	bool data_source;
	unsigned long count;
};

typedef struct {
	int counter;
} atomic_t;

struct iomap_dio {
	atomic_t ref;
	struct kiocb *iocb;
	__s64 i_size, size;
	int error;
};

/* Newer kernels put a small direct read's bio inside this, and hang nothing on it. */
struct iomap_dio_simple {
	struct kiocb *iocb;
	unsigned long size;
	struct bio bio;
};

struct device {
	__u32 devt;
};

struct backing_dev_info {
	struct device *owner;
};

struct bdi_writeback {
	struct backing_dev_info *bdi;
};

#pragma clang attribute pop

#define FILE_TYPE_MASK 0170000
#define FILE_TYPE_REGULAR 0100000
#define FILE_TYPE_FOLDER 0040000
#define FILE_TYPE_BLOCK 0060000

#define PF_IO_WORKER 0x10
#define PF_WQ_WORKER 0x20
#define PF_KTHREAD 0x200000

/* NOLINTBEGIN(performance-no-int-to-ptr) */

/* Maps and global functions hold pointers as numbers. */
#define POINTER(number) ((void *)(number))

/* NOLINTEND(performance-no-int-to-ptr) */

/* The structure that has `address` as a member. */
#define CONTAINER(address, type, member)                                                           \
	((type *)POINTER((address)-bpf_core_field_offset(((type *)NULL)->member)))

/* The verifier allows no arithmetic on a pointer whose type it knows. Negating it hides the type.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm("%0 = -%0; %0 = -%0" : "+r"(address));
	return address;
}

/* A pointer whose type the verifier knows can be followed directly, which is much faster. */
#define FIELD(typed, pointer, field) ((typed) ? (pointer)->field : BPF_CORE_READ(pointer, field))

#define MAY_CAST (LIBBPF_HAS_WEAK_FUNCTIONS && !PORTABLE)

/*
 * Linux 6.2 and later give a number a type. An older kernel may refuse even dead code that does so,
 * so a program that casts is a twin of one that does not, and its name ends in "_casting".
 */
#if MAY_CAST
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;
#define TYPED(address, type) ((type *)bpf_rdonly_cast(address, bpf_core_type_id_kernel(type)))
#else
#define TYPED(address, type) ((type *)(address))
#endif

static __always_inline unsigned int state_of(const struct task_struct *task)
{
	if (!PORTABLE || bpf_core_field_exists(task->__state))
		return task->__state;
	return ((struct task_struct___old *)task)->state;
}
