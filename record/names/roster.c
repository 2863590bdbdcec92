#include "record/names/roster.h"

#include "format/model/limits.h"
#include "record/names/sysfs.h"

/* On a machine that makes devices without end, the recording must go on. */
#define REPLACEMENT_LIMIT 2048 /* well within LIMIT_DEVICES */

struct holder {
	uint16_t index;
	uint8_t incarnation;
};

/* The rings are read in turn, so the one before may still have events. */
struct holders {
	struct holder latest, previous;
};

void roster_init(struct roster *roster, struct trace_info *info)
{
	*roster = (struct roster){ info, .holders.value_size = sizeof(struct holders) };
	for (size_t i = 0; i < info->devices.count; i++) {
		uint32_t number = info->devices.at[i].number;
		struct holders *holders = dict_slot(&roster->holders, &number, sizeof(number));

		holders->latest = (struct holder){ i, sysfs_incarnation(number) };
	}
}

void roster_free(struct roster *roster)
{
	dict_free(&roster->holders);
}

/* What sysfs has may be a later device. Only the name goes with the number, where numbers are
 * fixed. */
static void describe(struct device_info *device, uint8_t incarnation)
{
	uint8_t present = sysfs_incarnation(device->number);
	scoped_free char *folder = sysfs_folder(device->number);

	if (!incarnation || !present || present == incarnation)
		sysfs_describe(device);
	else if (folder && device_major(device->number) != EXTENDED_MAJOR)
		device_info_offer_name(device, basename(folder));
}

int roster_find(struct roster *roster, uint32_t number, uint8_t incarnation, struct error *err)
{
	struct trace_info *info = roster->info;
	struct holders *holders = dict_get(&roster->holders, &number, sizeof(number));
	struct device_info wanted = { .number = number };

	if (holders) {
		if (!holders->latest.incarnation)
			holders->latest.incarnation = incarnation;
		if (incarnation && incarnation == holders->previous.incarnation)
			return holders->previous.index;
		if (!incarnation || incarnation == holders->latest.incarnation ||
		    info->devices.count >= REPLACEMENT_LIMIT)
			return holders->latest.index;
		wanted.generation = info->devices.at[holders->latest.index].generation + 1;
	}

	int index = trace_info_device(info, device_key(&wanted), err);
	TRY(index);
	describe(&info->devices.at[index], incarnation);
	holders = dict_slot(&roster->holders, &number, sizeof(number));
	*holders = (struct holders){ { index, incarnation }, holders->latest };
	return index;
}

bool roster_is_present(const struct roster *roster, unsigned index)
{
	uint32_t number = roster->info->devices.at[index].number;
	const struct holders *holders = dict_get(&roster->holders, &number, sizeof(number));

	return holders->latest.index == index &&
	       (!holders->latest.incarnation ||
		holders->latest.incarnation == sysfs_incarnation(number));
}
