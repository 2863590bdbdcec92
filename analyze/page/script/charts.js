// What each chart shows of a view. Each function gives null if there is nothing to show.
import {binarySteps} from "./axes.js";
import {colouredCommands, colourOf} from "./colours.js";
import {bucketEdge, calls, CLASSES, data, DATA_CLASSES} from "./data.js";
import {drawHeat, drawLayers, drawMark} from "./drawing.js";
import {lengthOf, spanOfStep, stepsIn} from "./steps.js";
import {bucketsOf, figuresOf, operationsIn, total} from "./sums.js";
import {brief, duration, real, several, size} from "./words.js";

/**
 * @typedef {import("./view.js").View} View
 * @typedef {import("./data.js").Operation} Operation
 * @typedef {import("./drawing.js").Layer} Layer
 * @typedef {{title: string, hint?: string, height: number, keys: {name: string, colour: string}[], range: [number, number],
 *            format: (value: number) => string, ticks?: number[], marks?: Operation[], draw: (plot: uPlot) => void,
 *            describe: (step: number, value: ?number) => string[]}} Chart `value` is the y that is pointed at.
 */

const LARGE_MARKS = 20;

/** @param {{comm: string}[]} owned */
function keysOfCommands(owned) {
	const names = new Set(owned.map(each => each.comm));
	const keys = colouredCommands().filter(name => names.has(name)).map(name => ({name, colour: colourOf(name)}));
	return keys.length < names.size ? [...keys, {name: "others", colour: "nobody"}] : keys;
}

/**
 * The y axis of latencies counts powers of ten.
 * @param {number[]} latencies
 */
export function latencyAxis(latencies) {
	const powers = latencies.filter(Boolean).map(Math.log10);
	const low = powers.length ? Math.floor(Math.min(...powers)) : 3;
	return {range: /** @type {[number, number]} */ ([low, Math.max(low + 1, Math.ceil(Math.max(...powers)))]),
		format: (/** @type {number} */ power) => duration(10 ** power), ticks: [1, 2, 3, 6]};
}

/** @param {uPlot} plot @param {Operation[]} marks Slowest first. @param {string} picked */
function drawMarks(plot, marks, picked) {
	for (let rank = marks.length - 1; rank >= 0; rank--)
		drawMark(plot, marks[rank], rank < LARGE_MARKS || marks[rank].error ? 4.5 : 2.5);
	for (const mark of marks.filter(({id}) => id === picked)) drawMark(plot, mark, 4.5, true);
}

/** @param {View} view @returns {?Chart} */
function latencyChart({device, span, picked}) {
	if (!device.bios.slowest.length && !device.failed.length && !device.cells.flat().some(cell => cell.latencies.count)) return null;
	const columns = stepsIn(span).map(step => ({first: 0, counts: bucketsOf(device.cells[step])}));
	const {p99} = figuresOf(device, span, CLASSES), used = bucketsOf(device.cells.slice(span.from, span.to).flat());
	const kept = operationsIn(device.bios.slowest, span).filter(bio => !bio.error), failed = operationsIn(device.failed, span);
	const outliers = kept.filter((bio, rank) => rank < LARGE_MARKS || bio.latency > (p99 ?? 0) || bio.id === picked);
	const edges = used.flatMap((count, bucket) => count ? [bucketEdge(bucket), bucketEdge(bucket + 1)] : []);
	return {
		title: "Latency of bios", hint: "● the slowest, ✕ failed, ▶ not ended; the rest are shaded", height: 220,
		keys: keysOfCommands(outliers), marks: [...failed, ...kept],
		...latencyAxis([...edges, ...[...outliers, ...failed].map(bio => bio.latency)]),
		draw(plot) {
			drawHeat(plot, span, columns, bucket => Math.log10(bucketEdge(bucket)));
			drawMarks(plot, outliers, picked);
			drawMarks(plot, failed, picked);
		},
		describe(step) {
			const {latency, longest, errors} = figuresOf(device, spanOfStep(step), CLASSES);
			const ended = total(columns[step - span.from].counts, count => count);
			return [latency === null || longest === null ? "No bio was timed."
				: `${several(ended, "bio")} ended: mean ${duration(latency)}, slowest ${duration(longest)}`, ...errors ? [`${errors} failed`] : []];
		},
	};
}

/** @param {View} view @returns {?Chart} */
function callChart({span, picked}) {
	if (!calls.slowest.length) return null;
	const marks = operationsIn(calls.slowest, span);
	return {
		title: "The slowest file operations", hint: "on any device", height: 140, keys: keysOfCommands(marks), marks,
		...latencyAxis(marks.map(call => call.latency)),
		draw: plot => drawMarks(plot, marks, picked),
		describe: () => [],
	};
}

/**
 * @param {string} title
 * @param {View} view
 * @param {Layer[]} every
 * @param {(value: number) => string} format
 * @param {Partial<Chart>} more
 * @returns {Chart}
 */
function stackedChart(title, {span}, every, format, more = {}) {
	const layers = every.filter(({values}) => values.some(value => value > 0));
	const most = Math.max(...stepsIn(span).map((_, index) => total(layers, layer => layer.values[index])));
	return {
		title, hint: `in steps of ${duration(data.bin_ns)}`, height: 112, keys: layers, range: [0, 1.05 * most || 1], format,
		draw: plot => drawLayers(plot, span, layers),
		describe: step => [`${title}: ${layers.map(({name, values}) => `${name} ${format(values[step - span.from])}`).join(", ") || "none"}`],
		...more,
	};
}

/**
 * @param {View} view
 * @param {string[]} classes
 * @param {(cell: import("./data.js").Cell) => number} amountOf
 * @returns {Layer[]} per nanosecond
 */
function layersOfClasses({device, span}, classes, amountOf) {
	return classes.map(name => ({name, colour: name, values: stepsIn(span).map(step =>
		total(device.cells[step].filter(cell => cell.kind === name), amountOf) / (lengthOf(spanOfStep(step)) || Infinity))}));
}

/** @param {View} view */
function ownerChart(view) {
	const {device, span} = view, names = colouredCommands();
	if (!device.has_completions) return null;
	/** @param {number} step @param {string[]} wanted */
	const busyOf = (step, wanted) => total(device.processes[step].filter(share => wanted.includes(share.name)), share => share.busy);
	/** @param {(step: number) => number} busyIn */
	const valuesOf = busyIn => stepsIn(span).map(step => busyIn(step) / (lengthOf(spanOfStep(step)) || Infinity));
	const layers = names.map(name => ({name, colour: colourOf(name), values: valuesOf(step => busyOf(step, [name]))}));
	const others = {name: "others", colour: "nobody", values: valuesOf(step => device.totals[step].busy - busyOf(step, names))};
	return stackedChart("Bios in flight", view, [...layers, others], brief, {hint: "queued or on the device"});
}

/** @param {View} view */
function iopsChart(view) {
	return view.device.has_counts ? stackedChart("IOPS", view, layersOfClasses(view, CLASSES, cell => 1e9 * cell.completed), brief) : null;
}

/** @param {View} view */
function throughputChart(view) {
	const layers = layersOfClasses(view, ["read", "write"], cell => 1e9 * cell.bytes);
	return view.device.has_counts ? stackedChart("Throughput", view, layers, rate => `${size(rate)}/s`, {ticks: binarySteps()}) : null;
}

/** @param {View} view */
function depthChart(view) {
	const {device} = view, layers = layersOfClasses(view, DATA_CLASSES, cell => cell.depthTime);
	return device.has_completions && device.takes_requests ? stackedChart("Depth", view, layers, real, {hint: "requests on the device"}) : null;
}

/** @param {View} view @returns {?Chart} */
function placeChart({device, span}) {
	const columns = device.sectors.slice(span.from, span.to), rowSize = 512 * device.sectorsPerRow;
	const rows = Math.max(...device.sectors.map(({first, counts}) => first + counts.length));
	if (!rows) return null;
	return {
		title: "Place on the device", height: 130, keys: [], range: [0, rows * rowSize], format: size, ticks: binarySteps(),
		draw: plot => drawHeat(plot, span, columns, row => row * rowSize),
		describe(step, place) {
			const {first, counts} = device.sectors[step];
			const row = place === null ? first + counts.indexOf(Math.max(...counts)) : Math.floor(place / rowSize);
			const isInside = row >= 0 && row < data.sector_rows;
			return isInside ? [`${size(row * rowSize)} to ${size((row + 1) * rowSize)}: ${several(counts[row - first] ?? 0, "bio")}`] : [];
		},
	};
}

export const CHARTS = [latencyChart, callChart, ownerChart, iopsChart, throughputChart, depthChart, placeChart];
