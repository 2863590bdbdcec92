#include "format/model/kernel_threads.h"

#include <ctype.h>

const char *kernel_thread_prefix(const char *comm)
{
	static const char *const prefixes[] = { "kworker",	 "jbd2/",  "xfsaild/",
						"btrfs-",	 "kswapd", "ksoftirqd/",
						"dmcrypt_write", "f2fs_",  "swapper/" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(comm, prefixes[i]))
			return prefixes[i];
	return NULL;
}

bool comm_is_of_kernel(const char *comm)
{
	return kernel_thread_prefix(comm) ||
	       (starts_with(comm, "md") && isdigit((unsigned char)comm[2]) && strchr(comm, '_'));
}
