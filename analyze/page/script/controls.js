// The bar that chooses a device and a span.
import {data, devices} from "./data.js";
import {add, byId, say} from "./dom.js";
import {zoomBy} from "./plot.js";
import {spanAround, spanBetween, startOf} from "./steps.js";
import {changeView, currentView, misfitText, showAll} from "./view.js";
import {seconds, spanText} from "./words.js";

const DAY = 86400e9;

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
 * Seconds, or a time of day in UTC. NaN for anything else.
 * @param {string} text
 */
function timeTyped(text) {
	const clock = /^(\d\d?):(\d\d)(?::(\d\d(?:\.\d*)?))?$/.exec(text.trim());
	if (!clock || data.wall_ns === null) return Number(text.replace(",", ".")) * 1e9;
	const ofDay = ((Number(clock[1]) * 60 + Number(clock[2])) * 60 + Number(clock[3] ?? 0)) * 1e9;
	const middle = data.wall_ns + startOf(data.steps / 2);
	return ofDay + DAY * Math.round((middle - ofDay) / DAY) - data.wall_ns;
}

/**
 * An empty field stands for the page's edge, and so does the other field if the two are out of order.
 * @param {string} changed
 */
function applyTyped(changed) {
	let start = inputOf("from").value ? timeTyped(inputOf("from").value) : -Infinity, end = inputOf("to").value ? timeTyped(inputOf("to").value) : Infinity;
	if (start >= end && changed === "to") start = -Infinity;
	if (start >= end) end = Infinity;
	const fits = start < startOf(data.steps) && end > startOf(0);
	if (fits) changeView({span: spanBetween(start, end)});
	showControls(currentView());
	if (!fits) say("misfit", `Type seconds from ${spanText({from: 0, to: data.steps})}, or such a time of day in UTC.`);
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
	say("misfit", misfitText());
	inputOf("device").value = device.name;
	inputOf("from").value = seconds(startOf(from), 3);
	inputOf("to").value = seconds(startOf(to), 3);
	for (const [id, isSpent] of Object.entries(spent)) inputOf(id).disabled = isSpent;
}
