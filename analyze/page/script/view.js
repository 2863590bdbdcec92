// What is selected. It lives in the URL alone, so that it can be sent, and Back and reloading keep it.
import {data, devices} from "./data.js";
import {spanBetween, startOf} from "./steps.js";
import {seconds} from "./words.js";

/** @typedef {{device: import("./data.js").Device, span: import("./steps.js").Span, picked: string}} View */

/** @returns {View} */
export function currentView() {
	const words = new URLSearchParams(location.hash.slice(1));
	/** @param {string} key @param {number} otherwise */
	const timeOf = (key, otherwise) => {
		const time = parseFloat(words.get(key) ?? "") * 1e9;
		return Number.isNaN(time) ? otherwise : time;
	};
	return {
		device: devices.find(device => device.name === words.get("device")) ?? devices[0],
		span: spanBetween(timeOf("from", -Infinity), timeOf("to", Infinity)),
		picked: words.get("picked") ?? "",
	};
}

/** @param {Partial<View>} change */
export function changeView(change) {
	const before = currentView(), {device, span, picked} = {...before, ...change}, words = new URLSearchParams();
	if (device) words.set("device", device.name);
	if (span.from > 0) words.set("from", seconds(startOf(span.from)));
	if (span.to < data.steps) words.set("to", seconds(startOf(span.to)));
	if (picked && device === before.device) words.set("picked", picked);
	location.hash = words.toString();
}

export function showAll() {
	changeView({span: {from: 0, to: data.steps}, picked: ""});
}
