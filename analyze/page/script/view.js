// What is selected. It lives in the URL alone, so that it can be sent, and Back and reloading keep it.
import {data, devices} from "./data.js";
import {spanBetween, startOf} from "./steps.js";
import {seconds} from "./words.js";

/** @typedef {{device: import("./data.js").Device, span: import("./steps.js").Span, picked: string, showsClock: boolean}} View */

/** Seconds into a history mean nothing to anyone. */
const USUAL_AXIS = data.is_history ? "clock" : "seconds";

/** What the address asks for, which may not fit this page. */
function wishes() {
	const words = new URLSearchParams(location.hash.slice(1));
	const start = Number(words.get("from") ?? -Infinity) * 1e9, end = Number(words.get("to") ?? Infinity) * 1e9;
	const spanFits = start < end && start <= startOf(data.steps) && end >= startOf(0);
	return {name: words.get("device"), start, end, spanFits, picked: words.get("picked") ?? "", axis: words.get("axis") ?? USUAL_AXIS};
}

/** @returns {View} */
export function currentView() {
	const {name, start, end, spanFits, picked, axis} = wishes();
	return {
		device: devices.find(device => device.name === name) ?? devices[0],
		span: spanFits ? spanBetween(start, end) : {from: 0, to: data.steps},
		picked,
		showsClock: axis === "clock" && data.wall_ns !== null,
	};
}

/** Why the view is not the one that the address asks for, or "". */
export function misfitText() {
	const {name, spanFits} = wishes();
	if (name !== null && !devices.some(device => device.name === name)) return `This page has no chart of ${name}, so it shows another device.`;
	return spanFits ? "" : "This page does not have the span that was asked for, so it shows everything.";
}

/** @param {Partial<View>} change */
function addressOf(change) {
	const before = currentView(), {device, span, picked, showsClock} = {...before, ...change}, words = new URLSearchParams();
	const axis = showsClock ? "clock" : "seconds";
	if (device) words.set("device", device.name);
	if (span.from > 0) words.set("from", seconds(startOf(span.from)));
	if (span.to < data.steps) words.set("to", seconds(startOf(span.to)));
	if (picked && (change.picked || device === before.device)) words.set("picked", picked);
	if (axis !== USUAL_AXIS) words.set("axis", axis);
	return `#${words}`;
}

/** @param {Partial<View>} change */
export function changeView(change) {
	location.hash = addressOf(change);
}

/**
 * For one that the reader has opened in a list, so that nothing needs to be drawn.
 * @param {string} picked
 */
export function notePicked(picked) {
	history.replaceState(null, "", addressOf({picked}));
}

export function showAll() {
	changeView({span: {from: 0, to: data.steps}, picked: ""});
}
