/* DiskSim's input, which SSDsim and MQSim share: "TIME DEVICE SECTOR SECTORS FLAGS". */
#include "format/text/dialect.h"

#define READ_FLAG 1
#define PICOSECONDS 0 /* as a unit */

static enum line_kind read_line(const struct dialect *dialect, struct dialect_state *state,
				struct words line, struct statement *statement)
{
	enum line_kind failure = is_digit(*line.at) ? LINE_BROKEN : LINE_FOREIGN;
	struct words time = take_word(&line);
	bool has_decimals = memchr(time.at, '.', words_size(time));
	uint64_t device, sector, sectors, flags;

	(void)state;
	if (*time.at == '#')
		return LINE_IGNORED;
	statement->device_name = take_word(&line);
	if (!take_time(&time, MAX(dialect->unit, 1), &statement->event.time) || words_size(time) ||
	    !words_are_number(statement->device_name, UINT16_MAX, &device) ||
	    !words_are_number(take_word(&line), UINT64_MAX / 512, &sector) ||
	    !words_are_number(take_word(&line), UINT32_MAX / 512, &sectors) ||
	    !take_hex(&line, &flags) || words_size(line))
		return failure;
	if (dialect->unit == PICOSECONDS)
		statement->event.time /= 1000;
	statement->event.flags = flags & READ_FLAG ? FLAG_READ : FLAG_WRITE;
	statement->offset = sector * 512;
	statement->size = sectors * 512;
	statement->response = NO_RESPONSE;
	/* Only DiskSim's own milliseconds have decimals. */
	return has_decimals ? LINE_EVENT : LINE_DOUBTFUL_EVENT;
}

#define DISKSIM .is_log = true, .device_prefix = "disk", .read = read_line

const struct dialect disksim_dialects[DISKSIM_UNITS] = {
	{ .name = "disksim-ms",
	  DISKSIM,
	  .unit = NS_PER_MS,
	  .advice = "if its columns are DiskSim's TIME DEVICE SECTOR SECTORS TYPE, with the "
		    "nanoseconds of SSDsim and MQSim, give --from disksim-ns (for other units, "
		    "disksim-ps, disksim-us or disksim-ms)" },
	{ .name = "disksim-us", DISKSIM, .unit = NS_PER_US },
	{ .name = "disksim-ns", DISKSIM, .unit = 1 },
	{ .name = "disksim-ps", DISKSIM, .unit = PICOSECONDS },
};
