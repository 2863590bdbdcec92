// The steps into which time is divided, and spans of them.
import {data} from "./data.js";

/** @typedef {{from: number, to: number}} Span Its first step, and the one after its last. */

/**
 * When a step begins. The page's edges may cut the first and the last short.
 * @param {number} step
 */
export function startOf(step) {
	return Math.min(Math.max(data.start_ns + step * data.bin_ns, data.since_ns), data.since_ns + data.duration_ns);
}

/**
 * In steps, with a fraction.
 * @param {number} time
 */
export function placeOf(time) {
	return (time - data.start_ns) / data.bin_ns;
}

/** @param {number} time */
export function stepAt(time) {
	return Math.min(Math.max(Math.ceil(placeOf(time)) - 1, 0), data.steps - 1);
}

/** @param {Span} span */
export function lengthOf({from, to}) {
	return startOf(to) - startOf(from);
}

/** @param {number} step @returns {Span} */
export function spanOfStep(step) {
	return {from: step, to: step + 1};
}

/** @param {Span} span */
export function stepsIn({from, to}) {
	return Array.from({length: to - from}, (_, index) => from + index);
}

/**
 * The fewest steps that cover two times, and one at least.
 * @param {number} start
 * @param {number} end
 * @returns {Span}
 */
export function spanBetween(start, end) {
	// Seconds that were typed may be a hair off a border.
	const slack = 1e-6;
	const from = Math.min(Math.max(Math.floor(placeOf(start) + slack), 0), data.steps - 1);
	return {from, to: Math.min(Math.max(Math.ceil(placeOf(end) - slack), from + 1), data.steps)};
}

/**
 * So many steps around one, as far as the page has them.
 * @param {number} middle
 * @param {number} steps
 * @returns {Span}
 */
export function spanAround(middle, steps) {
	const width = Math.min(Math.max(Math.round(steps), 1), data.steps);
	const from = Math.min(Math.max(Math.round(middle - width / 2), 0), data.steps - width);
	return {from, to: from + width};
}

/**
 * With some room on both sides.
 * @param {number} start
 * @param {number} end
 */
export function spanShowing(start, end) {
	const {from, to} = spanBetween(start, end);
	return spanAround((from + to) / 2, 1.5 * (to - from) + 4);
}

/**
 * "D" for damage, "L" for lost events, or "-".
 * @param {number} step
 */
export function gapAt(step) {
	return data.gaps[step];
}

/** @param {Span} span @returns {Span[]} */
export function gapsIn(span) {
	/** @type {Span[]} */
	const gaps = [];
	for (const step of stepsIn(span).filter(each => gapAt(each) !== "-")) {
		const last = gaps[gaps.length - 1];
		if (last?.to === step) last.to++;
		else gaps.push(spanOfStep(step));
	}
	return gaps;
}
