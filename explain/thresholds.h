/* Every threshold by which `why` judges. docs/why.md lists them too. */
#pragma once

#include "common/base.h"

/* A latency or a load swings by less than this without anything being wrong. */
#define FACTOR 2.0

/* A program that the user has named is known to be slow, so this much will do for a neighbour. */
#define SLIGHT_FACTOR 1.2

/* This is beyond any swing: one operation that stands out, or a load of another order. */
#define FAR 8.0

/* An operation that is slowed by less is within the jitter of a busy CPU. */
#define LEAST_DELAY (0.5 * NS_PER_MS)

/* Nobody notices a delay that adds up to less. */
#define NOTABLE_DELAY (100 * NS_PER_MS)

/* A normal must fill this much of a program's steps, or it may be only their lucky ones. */
#define LEAST_NORMAL 0.1

/* Work that comes this much later no longer belongs to it. ext4 commits so often. */
#define AFTERMATH (5 * NS_PER_S)

/* Whoever has this share of something has nearly all of it. */
#define NEARLY_ALL 0.75

/* What has a smaller share of a delay or of a device's work is no cause. */
#define LEAST_SHARE 0.2

/* A rate that a limit sets differs by less from one moment to the next. */
#define FLAT 0.1

/* Providers count a request of up to about this size as one. */
#define LARGE_REQUEST (128.0 * KIB)

/* What has waited for less is merely in flight. */
#define HANG_AGE NS_PER_S

/* One I/O among others that flow hangs when it has taken so many times as long as any of them. */
#define HANG_FACTOR 10

/* A recording that is started to look at a hang may be short. */
#define SHORTEST_STANDSTILL (800 * NS_PER_MS)

/* A call that returns this soon after a commit was waiting for it, if no wait says so. */
#define WAKE_UP_TIME (2 * NS_PER_MS)
