// The bar that chooses a device and a span.
import {data, devices} from "./data.js";
import {add, byId} from "./dom.js";
import {zoomBy} from "./plot.js";
import {spanAround, spanBetween, startOf} from "./steps.js";
import {changeView, currentView, showAll} from "./view.js";
import {seconds} from "./words.js";

/** @param {string} id */
function inputOf(id) {
	return /** @type {HTMLInputElement} */ (byId(id));
}

/** @param {number} direction */
function shiftBy(direction) {
	const {from, to} = currentView().span, width = to - from;
	changeView({span: spanAround((from + to) / 2 + direction * Math.ceil(width / 2), width)});
}

/**
 * An empty field stands for the page's edge, and so does the other field if the two are out of order.
 * @param {string} changed
 */
function applyTyped(changed) {
	let start = parseFloat(inputOf("from").value) * 1e9, end = parseFloat(inputOf("to").value) * 1e9;
	if (Number.isNaN(start) || (start >= end && changed === "to")) start = -Infinity;
	if (Number.isNaN(end) || start >= end) end = Infinity;
	changeView({span: spanBetween(start, end)});
	showControls(currentView());
}

export function setUpControls() {
	const actions = {earlier: () => shiftBy(-1), later: () => shiftBy(1), closer: () => zoomBy(0.25), wider: () => zoomBy(4), reset: showAll};
	for (const device of devices) add(byId("device"), "option", device.title).setAttribute("value", device.name);
	byId("device").addEventListener("change", () => changeView({device: devices.find(device => device.name === inputOf("device").value)}));
	for (const id of ["from", "to"]) byId(id).addEventListener("change", () => applyTyped(id));
	for (const [id, act] of Object.entries(actions)) byId(id).addEventListener("click", act);
}

/** @param {import("./view.js").View} view */
export function showControls({device, span: {from, to}}) {
	const isAll = to - from === data.steps;
	const spent = {earlier: from === 0, later: to === data.steps, closer: to - from === 1, wider: isAll, reset: isAll};
	inputOf("device").value = device.name;
	inputOf("from").value = seconds(startOf(from), 3);
	inputOf("to").value = seconds(startOf(to), 3);
	for (const [id, isSpent] of Object.entries(spent)) inputOf(id).disabled = isSpent;
}
