// `workload`'s sizes and its cache curve.
import {axisOf, newPlot} from "./axes.js";
import {data} from "./data.js";
import {addRow, addTrack, byId, emptied, paintOf, say, tint} from "./dom.js";
import {size, whole} from "./words.js";

/** @type {?uPlot} */
let curvePlot = null;

function showSizes() {
	const table = emptied("sizes"), {sizes} = data.workload, most = Math.max(...sizes.map(({reads, writes}) => reads + writes));
	const headings = addRow(table, ["Up to", "Reads", "Writes", ""], "th");
	["read", "write"].forEach((colour, index) => tint(headings[1 + index], colour).classList.add("key"));
	for (const {up_to_bytes: bytes, reads, writes} of sizes) {
		const pieces = [{start: 0, end: reads / most, colour: "read"}, {start: reads / most, end: (reads + writes) / most, colour: "write"}];
		addTrack(addRow(table, [size(bytes), whole(reads), whole(writes), ""])[3], pieces.filter(({start, end}) => end > start));
	}
}

/** Its x is the logarithm of the cache's size. */
function showCurve() {
	const {curve} = data.workload.cache;
	curvePlot?.destroy();
	if (curve.length < 2) return;
	curvePlot = newPlot(byId("curve"), {
		height: 170,
		legend: {show: true, markers: {show: false}},
		scales: {x: {time: false}, y: {range: [0, 100]}},
		axes: [axisOf(power => size(2 ** power), {size: 22, space: 60, incrs: [1, 2, 4, 5, 10, 20]}), axisOf(percent => `${percent}%`)],
		cursor: {y: false, drag: {x: false}},
		series: [{label: "A cache of", value: (_, power) => power === null ? "–" : size(2 ** power)},
			{label: "misses", stroke: paintOf("read"), width: 2, points: {show: false}, value: (_, percent) => percent === null ? "–" : `${percent.toFixed(1)}%`}],
	}, [curve.map(point => Math.log2(point.cache_bytes)), curve.map(point => 100 * point.miss_ratio)]);
}

export function showWorkload() {
	if (!data.workload.sizes.length) return;
	byId("workload").hidden = false;
	showSizes();
	showCurve();
	say("cache", data.workload.cache.verdict);
}
