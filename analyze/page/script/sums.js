// Adds up steps, to give the figures, owners and operations of a span.
import {bucketEdge} from "./data.js";
import {lengthOf, startOf} from "./steps.js";

/**
 * @typedef {import("./data.js").Amounts} Amounts
 * @typedef {import("./data.js").Device} Device
 * @typedef {import("./data.js").Kept} Kept
 * @typedef {import("./data.js").Operation} Operation
 * @typedef {import("./data.js").Share} Share
 * @typedef {import("./steps.js").Span} Span
 */

/** The buckets end here. */
const LAST_BUCKET = 103;

/** @template T @param {T[]} items @param {(item: T) => number} amountOf */
export function total(items, amountOf) {
	return items.reduce((sum, item) => sum + amountOf(item), 0);
}

/** @param {import("./data.js").Tally[]} tallies */
function meanOf(tallies) {
	const count = total(tallies, tally => tally.count);
	return count ? total(tallies, tally => tally.sum) / count : null;
}

/** @param {import("./data.js").Cell[]} cells @returns {number[]} */
export function bucketsOf(cells) {
	const sums = new Array(LAST_BUCKET + 1).fill(0);
	for (const {buckets} of cells) buckets.counts.forEach((count, index) => sums[buckets.first + index] += count);
	return sums;
}

/**
 * A latency within which that share of the bios ended.
 * @param {number[]} buckets
 * @param {number} longest
 * @param {number} share
 */
function boundOf(buckets, longest, share) {
	let missing = Math.ceil(share * total(buckets, count => count) - 1e-9);
	const bucket = buckets.findIndex(count => (missing -= count) <= 0);
	return bucket === LAST_BUCKET ? longest : Math.min(bucketEdge(bucket + 1), longest);
}

/**
 * As in `summary`, a figure that the trace cannot give is null.
 * @param {Device} device
 * @param {Span} span
 * @param {string[]} classes
 */
export function figuresOf(device, span, classes) {
	const cells = device.cells.slice(span.from, span.to).flat().filter(cell => classes.includes(cell.kind));
	const length = lengthOf(span), hasRates = device.has_counts && length > 0, buckets = bucketsOf(cells);
	const completed = total(cells, cell => cell.completed), bytes = total(cells, cell => cell.bytes);
	const isTimed = total(cells, cell => cell.served.count) >= completed - Math.floor(completed / 100);
	const longest = cells.reduce((most, cell) => Math.max(most, cell.longest), 0);
	// Most flushes are made for a write, so the few that have a bio of their own do not speak for them.
	const lacksBios = classes.join() === "flush" && 2 * total(cells, cell => cell.latencies.count) < completed;
	const latency = lacksBios ? null : meanOf(cells.map(cell => cell.latencies));
	const served = device.takes_requests ? meanOf(cells.map(cell => cell.served)) : null;
	return {
		isIdle: !cells.length,
		completed: device.has_counts ? completed : null,
		bytes: device.has_counts ? bytes : null,
		errors: device.has_completions ? total(cells, cell => cell.errors) : null,
		iops: hasRates ? completed / length * 1e9 : null,
		rate: hasRates ? bytes / length * 1e9 : null,
		depth: hasRates && device.has_completions && isTimed ? total(cells, cell => cell.depthTime) / length : null,
		queued: meanOf(cells.map(cell => cell.queued)),
		served,
		longestServed: served === null ? null : cells.reduce((most, cell) => Math.max(most, cell.longestServed), 0),
		latency,
		p50: latency === null ? null : boundOf(buckets, longest, 0.5),
		p99: latency === null ? null : boundOf(buckets, longest, 0.99),
		longest: latency === null ? null : longest,
	};
}

/** @param {Amounts[]} list @returns {Amounts} */
export function amountsOf(list) {
	return {ios: total(list, each => each.ios), read: total(list, each => each.read), written: total(list, each => each.written),
		busy: total(list, each => each.busy)};
}

/** @param {Amounts} all @param {Amounts[]} parts @returns {Amounts} */
export function remainderOf(all, parts) {
	const {ios, read, written, busy} = amountsOf(parts);
	return {ios: all.ios - ios, read: all.read - read, written: all.written - written, busy: Math.max(all.busy - busy, 0)};
}

/**
 * Heaviest first. One that only waits can matter as much as one that moves the most bytes.
 * @param {Device} device @param {"processes" | "files"} kind @param {Span} span
 */
export function ownersOf(device, kind, {from, to}) {
	/** @type {Map<string, Share>} */
	const sums = new Map();
	for (const share of device[kind].slice(from, to).flat()) {
		const key = `${share.pid}\0${share.name}\0${share.home}`, sum = sums.get(key);
		sums.set(key, sum ? {...sum, ...amountsOf([sum, share]), isInferred: sum.isInferred || share.isInferred} : share);
	}
	const all = amountsOf(device.totals.slice(from, to));
	/** @param {Amounts} own */
	const weigh = own => own.ios / (all.ios || 1) + (own.read + own.written) / (all.read + all.written || 1) + own.busy / (all.busy || 1);
	return {all, owners: [...sums.values()].sort((a, b) => weigh(b) - weigh(a))};
}

/**
 * Those that were in flight at some moment of the span.
 * @param {Operation[]} operations
 * @param {Span} span
 */
export function operationsIn(operations, {from, to}) {
	return operations.filter(({start, latency}) => start <= startOf(to) && start + latency >= startOf(from));
}

/**
 * The most that an operation in the span can have taken, if the page lacks it.
 * @param {Kept} kept
 * @param {Span} span
 */
export function longestDroppedIn({longestDropped, stepsPerSlot}, {from, to}) {
	return Math.max(0, ...longestDropped.filter((latency, slot) =>
		(slot + 1) * stepsPerSlot > from && startOf(slot * stepsPerSlot) - latency < startOf(to)));
}
