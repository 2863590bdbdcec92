// The bar that chooses a device and a span.
import {timeTyped} from "./clock.js";
import {data, devices} from "./data.js";
import {add, byId, say} from "./dom.js";
import {zoomBy} from "./plot.js";
import {spanAround, spanBetween, startOf} from "./steps.js";
import {changeView, currentView, misfitText, showAll} from "./view.js";
import {seconds, spanText, wallTime} from "./words.js";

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
	const {from, to} = currentView().span, text = inputOf(changed).value.trim(), isStart = changed === "from";
	const time = text ? timeTyped(text) : isStart ? -Infinity : Infinity;
	const start = isStart ? time : startOf(from) < time ? startOf(from) : -Infinity, end = !isStart ? time : startOf(to) > time ? startOf(to) : Infinity;
	const fits = start < startOf(data.steps) && end > startOf(0);
	const clock = data.wall_ns === null ? "" : `, or a time from ${wallTime(startOf(0))} to ${wallTime(startOf(data.steps))}`;
	if (fits) changeView({span: spanBetween(start, end)});
	showControls(currentView());
	if (!fits) say("misfit", `Type seconds from ${spanText({from: 0, to: data.steps})}${clock}.`);
}

export function setUpControls() {
	const actions = {earlier: () => shiftBy(-1), later: () => shiftBy(1), closer: () => zoomBy(0.25), wider: () => zoomBy(4), reset: showAll};
	for (const device of devices) add(byId("device"), "option", device.title).setAttribute("value", device.name);
	byId("device").addEventListener("change", () => changeView({device: devices.find(device => device.name === inputOf("device").value)}));
	for (const id of ["from", "to"]) byId(id).addEventListener("change", () => applyTyped(id));
	for (const id of ["from", "to"]) byId(id).addEventListener("focus", () => inputOf(id).select());
	for (const [id, act] of Object.entries(actions)) byId(id).addEventListener("click", act);
	byId("clock").addEventListener("change", () => changeView({showsClock: inputOf("clock").checked}));
	byId("clock-label").hidden = data.wall_ns === null;
}

/** @param {import("./view.js").View} view */
export function showControls({device, span: {from, to}, showsClock}) {
	const isAll = to - from === data.steps;
	const spent = {earlier: from === 0, later: to === data.steps, closer: to - from === 1, wider: isAll, reset: isAll};
	say("misfit", misfitText());
	inputOf("device").value = device.name;
	for (const [id, time] of Object.entries({from: startOf(from), to: startOf(to)}))
		inputOf(id).value = showsClock ? wallTime(time).replace(/(\.000)? UTC/, "") : seconds(time, 3);
	inputOf("clock").checked = showsClock;
	byId("controls").classList.toggle("by-clock", showsClock);
	say("unit", showsClock ? "UTC" : "s");
	// A disabled button would lose the focus.
	for (const [id, isSpent] of Object.entries(spent)) byId(id).setAttribute("aria-disabled", String(isSpent));
}
