/* blktrace names each device's files after it, so people and scripts ask for DIR/DEVICE. */
#pragma once

#include "scan/filter.h"

/*
 * Where no trace has such a name, and one recording in that folder has such a device, names that
 * recording instead, and selects the device.
 */
void device_traces_resolve(string_vec *traces, struct filter *filter);
