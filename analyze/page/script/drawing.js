// Paints on a plot whose x is in seconds. Nothing is thinner than a pixel, so no spike can vanish.
import {colourOf} from "./colours.js";
import {paintOf} from "./dom.js";
import {gapsIn, startOf} from "./steps.js";

/**
 * @typedef {import("./data.js").Operation} Operation
 * @typedef {import("./steps.js").Span} Span
 * @typedef {{name: string, colour: string, values: number[]}} Layer Its values are for the steps of a span.
 */

/** @param {uPlot} plot @param {number} time */
function xOfTime(plot, time) {
	return plot.valToPos(time / 1e9, "x", true);
}

/**
 * @param {uPlot} plot
 * @param {Span} span
 * @param {number} low
 * @param {number} high
 */
function fillSpan(plot, {from, to}, low, high) {
	const left = Math.floor(xOfTime(plot, startOf(from))), right = Math.floor(xOfTime(plot, startOf(to)));
	const bottom = Math.round(plot.valToPos(low, "y", true)), top = Math.round(plot.valToPos(high, "y", true));
	const width = Math.max(right - left, Math.ceil(uPlot.pxRatio)), height = Math.max(bottom - top, 1);
	plot.ctx.fillRect(Math.min(left, plot.bbox.left + plot.bbox.width - width), bottom - height, width, height);
}

/** @param {uPlot} plot @param {Span} span @param {Layer[]} layers */
export function drawLayers(plot, span, layers) {
	const bases = new Array(span.to - span.from).fill(0);
	for (const {colour, values} of layers) {
		plot.ctx.fillStyle = paintOf(colour);
		values.forEach((value, index) => {
			if (value > 0) fillSpan(plot, {from: span.from + index, to: span.from + index + 1}, bases[index], bases[index] + value);
			bases[index] += value;
		});
	}
}

/**
 * @param {uPlot} plot
 * @param {Span} span
 * @param {import("./data.js").Counts[]} columns
 * @param {(row: number) => number} edgeOf
 */
export function drawHeat(plot, span, columns, edgeOf) {
	const most = Math.max(...columns.map(({counts}) => Math.max(1, ...counts)));
	plot.ctx.fillStyle = paintOf("heat");
	columns.forEach(({first, counts}, index) => counts.forEach((count, at) => {
		if (!count) return;
		plot.ctx.globalAlpha = 0.5 + 0.5 * Math.log(count) / Math.log(most + 1);
		fillSpan(plot, {from: span.from + index, to: span.from + index + 1}, edgeOf(first + at), edgeOf(first + at + 1));
	}));
	plot.ctx.globalAlpha = 1;
}

/**
 * Hatched, so that it cannot be taken for idle time.
 * @param {uPlot} plot
 * @param {Span} span
 */
export function drawGaps(plot, span) {
	const {ctx: pen, bbox: {top, height}} = plot, spacing = 8 * uPlot.pxRatio;
	for (const {from, to} of gapsIn(span)) {
		const left = xOfTime(plot, startOf(from)), width = Math.max(xOfTime(plot, startOf(to)) - left, 3 * uPlot.pxRatio);
		pen.save();
		pen.beginPath();
		pen.rect(left, top, width, height);
		pen.clip();
		Object.assign(pen, {fillStyle: paintOf("doubt"), strokeStyle: paintOf("doubt"), lineWidth: uPlot.pxRatio, globalAlpha: 0.12});
		pen.fill();
		pen.beginPath();
		for (let x = left - height; x < left + width; x += spacing) {
			pen.moveTo(x, top + height);
			pen.lineTo(x + height, top);
		}
		pen.globalAlpha = 0.5;
		pen.stroke();
		pen.restore();
	}
}

/**
 * A band from one latency up to another. Its y is their logarithm.
 * @param {uPlot} plot
 * @param {number} start
 * @param {number} end
 * @param {?number} low
 * @param {number} high
 * @param {string} colour
 */
export function drawRise(plot, start, end, low, high, colour) {
	const {ctx: pen, bbox} = plot, least = 3 * uPlot.pxRatio;
	const left = Math.min(Math.max(xOfTime(plot, start), bbox.left), bbox.left + bbox.width - least);
	const width = Math.max(Math.min(xOfTime(plot, end), bbox.left + bbox.width) - left, least);
	const top = plot.valToPos(Math.log10(high), "y", true), bottom = low ? plot.valToPos(Math.log10(low), "y", true) : bbox.top + bbox.height;
	Object.assign(pen, {fillStyle: paintOf(colour), globalAlpha: 0.4});
	pen.fillRect(left, top, width, bottom - top);
	pen.globalAlpha = 1;
	pen.fillRect(left, top, width, least);
}

/**
 * At its end, or at the plot's edge if it ended beyond that. Its y is the logarithm of its latency.
 * @param {uPlot} plot
 * @param {Operation} operation
 */
export function placeOfMark(plot, {start, latency}) {
	const {left, top, width, height} = plot.bbox;
	/** @param {number} time */
	const inside = time => Math.min(Math.max(xOfTime(plot, time), left), left + width);
	return {tail: inside(start), x: inside(start + latency), y: Math.min(plot.valToPos(Math.log10(Math.max(latency, 1)), "y", true), top + height)};
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Operation} operation
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
function drawHead(pen, {error, isUnfinished}, x, y, radius) {
	pen.beginPath();
	if (error) {
		for (const sign of [-1, 1]) {
			pen.moveTo(x - radius, y - sign * radius);
			pen.lineTo(x + radius, y + sign * radius);
		}
		pen.lineWidth = 2.5 * uPlot.pxRatio;
		pen.stroke();
		return;
	}
	if (isUnfinished) {
		pen.moveTo(x + 1.5 * radius, y);
		pen.lineTo(x - radius, y - 1.3 * radius);
		pen.lineTo(x - radius, y + 1.3 * radius);
		pen.closePath();
	} else {
		pen.arc(x, y, radius, 0, 2 * Math.PI);
	}
	pen.fill();
	pen.strokeStyle = paintOf("page");
	pen.stroke();
}

/**
 * A line for the time that it took, and a head where it ended.
 * @param {uPlot} plot
 * @param {Operation} operation
 * @param {number} radius
 */
export function drawMark(plot, operation, radius, isPicked = false) {
	const {ctx: pen} = plot, {tail, x, y} = placeOfMark(plot, operation), paint = paintOf(operation.error ? "alarm" : colourOf(operation.comm));
	Object.assign(pen, {fillStyle: paint, strokeStyle: paint, lineWidth: uPlot.pxRatio});
	pen.fillRect(tail, y - uPlot.pxRatio / 2, x - tail, uPlot.pxRatio);
	drawHead(pen, operation, x, y, radius * uPlot.pxRatio);
	if (!isPicked) return;
	pen.beginPath();
	pen.arc(x, y, (radius + 4) * uPlot.pxRatio, 0, 2 * Math.PI);
	Object.assign(pen, {strokeStyle: paintOf("ink"), lineWidth: 2 * uPlot.pxRatio});
	pen.stroke();
}
