// Lists the slowest and the failed operations of a span. Each opens into its timeline.
import {colourOf} from "./colours.js";
import {calls, CLASSES} from "./data.js";
import {add, addKey, addLink, addTrack, byId, emptied} from "./dom.js";
import {spanShowing} from "./steps.js";
import {figuresOf, longestDroppedIn, operationsIn} from "./sums.js";
import {changeView} from "./view.js";
import {duration, operationText, outcomeText, shortened, wallTime, whole} from "./words.js";

/** @typedef {import("./data.js").Operation} Operation */

const OPERATIONS_LISTED = 10;

/** @param {import("./data.js").Part} part @param {number} scale */
function piecesOf({kind, runs}, scale) {
	return runs.map(([start, end]) => ({start: start * scale, end: end * scale, colour: `part-${kind}`}));
}

/** @param {HTMLElement} box @param {Operation} operation */
function addTimeline(box, {start, latency, parts, file, sector, bytes, remarks}) {
	for (const part of parts) {
		const lane = add(box, "div", "", "lane");
		addKey(lane, `${duration(part.time)}, ${Math.round(100 * part.time / latency)}%: ${part.label}`, `part-${part.kind}`);
		addTrack(lane, piecesOf(part, 1));
	}
	const facts = [wallTime(start) && `It began at ${wallTime(start)}.`, bytes && `Its first sector is ${sector}.`,
		shortened(file) !== file && `Its file is ${file}.`, ...remarks];
	const line = add(box, "p", `${facts.filter(Boolean).join(" ")} `, "quiet");
	addLink(line, "Show what went on meanwhile", () => {
		changeView({span: spanShowing(start, start + latency)});
		byId("span").scrollIntoView();
	});
}

/** @param {HTMLElement} parent @param {Operation} operation @param {number} longest It fills the bar. */
export function addOperation(parent, operation, longest) {
	const box = add(parent, "details", "", "operation"), summary = add(box, "summary"), label = add(summary, "span");
	addKey(add(label, "b", "", operation.error || operation.isUnfinished ? "alarming" : ""), outcomeText(operation), colourOf(operation.comm));
	add(label, "span", `: ${operationText(operation)}`);
	addTrack(summary, operation.parts.flatMap(part => piecesOf(part, operation.latency / longest)));
	summary.title = operation.parts.map(({time, label}) => `${duration(time)} ${label}`).join("\n");
	addTimeline(box, operation);
	return box;
}

/** @param {HTMLElement} section @param {string} title @param {Operation[]} operations */
function addList(section, title, operations) {
	const longest = Math.max(...operations.map(operation => operation.latency));
	add(section, "h3", title);
	for (const operation of operations) addOperation(section, operation, longest);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {import("./data.js").Kept} kept
 * @param {import("./steps.js").Span} span
 */
function showSlowest(id, title, kept, span) {
	const section = emptied(id), listed = operationsIn(kept.slowest, span).slice(0, OPERATIONS_LISTED), dropped = longestDroppedIn(kept, span);
	if (!kept.slowest.length) return;
	addList(section, title, listed);
	if (dropped > (listed[OPERATIONS_LISTED - 1]?.latency ?? 0))
		add(section, "p", `The page keeps only the slowest of each moment, so this list may lack others of up to ${duration(dropped)}.`, "quiet");
	else if (!listed.length)
		add(section, "p", "The span has none.", "quiet");
}

/** @param {import("./view.js").View} view */
function showFailed({device, span}) {
	const section = emptied("failed"), {errors} = figuresOf(device, span, CLASSES);
	const listed = operationsIn(device.failed, span).sort((a, b) => a.start - b.start).slice(0, OPERATIONS_LISTED);
	if (listed.length) addList(section, `Failed bios on ${device.title}`, listed);
	if (errors && errors > listed.length) add(section, "p", `In all, ${whole(errors)} failed in the span.`, "quiet");
}

/** @param {import("./view.js").View} view */
export function showOperations(view) {
	showSlowest("calls", "The slowest file operations, on any device", calls, view.span);
	if (!view.device) return;
	showSlowest("bios", `The slowest bios on ${view.device.title}`, view.device.bios, view.span);
	showFailed(view);
}
