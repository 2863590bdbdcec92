// The figures of a span in words and tables, and its processes and files.
import {colourOf} from "./colours.js";
import {CLASSES, data, DATA_CLASSES, devices, titleOf} from "./data.js";
import {add, addKey, addLink, addName, addRow, byId, emptied, say} from "./dom.js";
import {gapsIn, lengthOf, startOf} from "./steps.js";
import {figuresOf, operationsIn, ownersOf, remainderOf} from "./sums.js";
import {changeView} from "./view.js";
import {duration, outcomeText, processText, real, several, size, spanText, wallTime, whole} from "./words.js";

/** @typedef {import("./view.js").View} View */

const OWNERS_LISTED = 10, GAPS_NAMED = 3;

/** @param {?number} value @param {(value: number) => string} format */
function known(value, format) {
	return value === null ? "–" : format(value);
}

/** @param {View} view */
function showHeadline({device, span}) {
	const {iops, rate, depth} = figuresOf(device, span, DATA_CLASSES), {errors, isIdle} = figuresOf(device, span, CLASSES);
	const {completed: commands, bytes} = figuresOf(device, span, ["other"]);
	const {all} = ownersOf(device, "processes", span), gaps = gapsIn(span);
	const facts = [`${known(iops, real)} IOPS`, `${known(rate, size)}/s`, depth !== null && `depth ${real(depth)}`, errors && `${whole(errors)} failed`,
		commands && `besides ${several(commands, "command")} such as passthrough, which moved ${size(bytes ?? 0)}`];
	say("selection", `${device.title}, ${spanText(span)} `);
	add(byId("selection"), "span", [duration(lengthOf(span)), wallTime(startOf(span.from))].filter(Boolean).join(" from "), "quiet");
	if (!device.has_counts) say("load", "The trace has no completions for this device, so it gives no rates.");
	else if (isIdle && !all.busy) say("load", gaps.length ? "The trace holds no I/O of this span." : `No I/O on ${device.title} in this span.`);
	else say("load", facts.filter(Boolean).join(" · "));
	say("gaps", gaps.length ? `Events are missing where the charts are hatched, so the figures may be too low: ${gaps.slice(0, GAPS_NAMED).map(spanText).join(", ")}`
		+ `${gaps.length > GAPS_NAMED ? ` and ${gaps.length - GAPS_NAMED} more` : ""}.` : "");
}

/** @param {HTMLElement} table @param {string} first */
function addFigureHeadings(table, first) {
	addRow(table, [first, "Done", "Failed", "IOPS", "Bytes/s", "Depth", "On device", "At most", "Queued", "Latency", "p50 ≤", "p99 ≤", "Slowest"], "th");
}

/** @param {HTMLElement} table @param {string} name @param {ReturnType<figuresOf>} figures */
function addFigures(table, name, {completed, errors, iops, rate, depth, served, longestServed, queued, latency, p50, p99, longest}) {
	const cells = addRow(table, [name, known(completed, whole), known(errors, whole), known(iops, real), known(rate, size), known(depth, real),
		...[served, longestServed, queued, latency, p50, p99, longest].map(time => known(time, duration))]);
	cells[2].classList.toggle("alarming", !!errors);
	return cells[0];
}

/** @param {View} view */
function showFigures({device, span}) {
	const table = emptied("figures");
	addFigureHeadings(table, "");
	for (const name of CLASSES) {
		const figures = figuresOf(device, span, [name]);
		if (!figures.isIdle) addFigures(table, name, figures);
	}
	addFigures(table, "all with data", figuresOf(device, span, DATA_CLASSES));
	say("terms", device.takes_requests
		? "The columns up to “At most” are of requests, and “On device” is their mean D2C. The rest are of the bios that ended: their mean Q2D and Q2C, and its bounds."
		: "This device takes no requests, so all figures are of the bios that ended. Their mean latency (Q2C) includes the time on the devices below.");
	const outlasting = operationsIn(device.bios.slowest, span).find(bio => bio.isUnfinished || bio.start + bio.latency > startOf(span.to));
	say("outlasting", outlasting ? `Bios that outlast the span have no latency in it. The slowest of them: ${outcomeText(outlasting)}.` : "");
}

/** @param {View} view */
function showDevices({device: chosen, span}) {
	const table = emptied("devices"), others = data.other_devices.filter(device => device.has_io), unnamed = data.uncharted_devices - others.length;
	byId("all-devices").hidden = devices.length + others.length < 2;
	addFigureHeadings(table, "I/O with data");
	for (const device of devices) {
		const cell = addFigures(table, "", figuresOf(device, span, DATA_CLASSES));
		if (device === chosen) add(cell, "b", device.title);
		else addLink(cell, device.title, () => changeView({device}), "");
	}
	const names = others.map(device => `${titleOf(device)} (${known(device.iops, real)} IOPS)`).join(", ");
	say("uncharted", names && `Quieter devices have no chart, and --dev makes a page for them. Over the whole page they did: ${names}`
		+ `${unnamed ? ` and ${several(unnamed, "other")}` : ""}.`);
}

/** @param {HTMLElement} cell @param {import("./data.js").Share} process */
function nameProcess(cell, {name, pid, home, isInferred}) {
	addKey(cell, processText({comm: name, pid}), colourOf(name));
	const more = add(cell, "span", isInferred ? " with its writeback " : " ", "quiet");
	if (home !== "/") addName(more, home, 40);
}

/** @param {HTMLElement} cell @param {import("./data.js").Share} file */
function nameFile(cell, {name, home}) {
	if (name) addName(cell, home ? `${home}:${name}` : name, 48);
	else add(cell, "span", "no file, such as metadata or a journal", "quiet");
}

/** @param {"processes" | "files"} kind @param {View} view */
function showOwners(kind, {device, span}) {
	const table = emptied(kind), {all, owners} = ownersOf(device, kind, span), listed = owners.slice(0, OWNERS_LISTED);
	/** @param {string} name @param {import("./data.js").Amounts} amounts */
	const addAmounts = (name, {ios, read, written, busy}) =>
		addRow(table, [name, whole(ios), size(read), size(written), known(device.has_completions ? busy / (lengthOf(span) || 1) : null, real)])[0];
	if (kind === "files" && !data.has_paths) return add(table, "caption", "The trace names no files.", "quiet");
	if (!all.ios && !owners.length) return add(table, "caption", "The span has none.", "quiet");

	addRow(table, ["", "Bios", "Read", "Written", "In flight"], "th");
	for (const owner of listed) (kind === "files" ? nameFile : nameProcess)(addAmounts("", owner), owner);
	const unkept = remainderOf(all, owners), isApproximate = unkept.ios || unkept.read || unkept.written;
	if (isApproximate || owners.length > listed.length) addAmounts("all others", remainderOf(all, listed));
	return isApproximate && add(table, "caption", `There were more ${kind} than the page holds, so a row may lack some of the ${several(unkept.ios, "bio")} `
		+ `and ${size(unkept.read + unkept.written)} that have no name here. blktape-analyze top has them all.`, "quiet");
}

/** @param {View} view */
export function showTables(view) {
	showHeadline(view);
	showFigures(view);
	showDevices(view);
	showOwners("processes", view);
	showOwners("files", view);
}
