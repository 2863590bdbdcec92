// What is selected. It lives in the URL alone, so that it can be sent, and Back and reloading keep it.
import {data, devices} from "./data.js";
import {spanBetween, startOf} from "./steps.js";
import {seconds} from "./words.js";

/** @typedef {{device: import("./data.js").Device, span: import("./steps.js").Span, picked: string}} View */

/** What the address asks for, which may not fit this page. */
function wishes() {
	const words = new URLSearchParams(location.hash.slice(1));
	const start = Number(words.get("from") ?? -Infinity) * 1e9, end = Number(words.get("to") ?? Infinity) * 1e9;
	const spanFits = start < end && start <= startOf(data.steps) && end >= startOf(0);
	return {name: words.get("device"), start, end, spanFits, picked: words.get("picked") ?? ""};
}

/** @returns {View} */
export function currentView() {
	const {name, start, end, spanFits, picked} = wishes();
	return {
		device: devices.find(device => device.name === name) ?? devices[0],
		span: spanFits ? spanBetween(start, end) : {from: 0, to: data.steps},
		picked,
	};
}

/** Why the view is not the one that the address asks for, or "". */
export function misfitText() {
	const {name, spanFits} = wishes();
	if (name !== null && !devices.some(device => device.name === name)) return `This page has no chart of ${name}, so it shows another device.`;
	return spanFits ? "" : "This page does not have the span that was asked for, so it shows everything.";
}

/** @param {Partial<View>} change */
export function changeView(change) {
	const before = currentView(), {device, span, picked} = {...before, ...change}, words = new URLSearchParams();
	if (device) words.set("device", device.name);
	if (span.from > 0) words.set("from", seconds(startOf(span.from)));
	if (span.to < data.steps) words.set("to", seconds(startOf(span.to)));
	if (picked && (change.picked || device === before.device)) words.set("picked", picked);
	location.hash = words.toString();
}

export function showAll() {
	changeView({span: {from: 0, to: data.steps}, picked: ""});
}
