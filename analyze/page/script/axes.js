// uPlot's axes, with round ticks in each kind of unit.
import {paintOf} from "./dom.js";

const AXIS_WIDTH = 66;

/** @param {(value: number) => string} format @param {uPlot.Axis} more @returns {uPlot.Axis} */
export function axisOf(format, more = {}) {
	const line = {stroke: paintOf("rule"), width: 1};
	return {stroke: paintOf("quiet"), font: "11px system-ui, sans-serif", grid: line, ticks: {...line, size: 4}, gap: 2,
		space: 26, size: AXIS_WIDTH, values: (_, ticks) => ticks.map(tick => tick === null ? "" : format(tick)), ...more};
}

/** So that sizes come out as 4 KiB and 16 MiB. */
export function binarySteps() {
	return Array.from({length: 74}, (_, power) => 2 ** power);
}

/**
 * A canvas with axes and no series of its own.
 * @param {HTMLElement} parent
 * @param {Partial<uPlot.Options> & {height: number}} options
 * @param {uPlot.AlignedData} points
 */
export function newPlot(parent, options, points) {
	const width = Math.max(parent.clientWidth, 2 * AXIS_WIDTH);
	return new uPlot({width, legend: {show: false}, padding: [10, 18, 0, 0], series: [{}, {paths: () => null, points: {show: false}}], ...options}, points, parent);
}
