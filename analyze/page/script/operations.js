// Lists the slowest and the failed operations of a span. Each opens into its timeline.
import {colourOf} from "./colours.js";
import {calls, CLASSES} from "./data.js";
import {add, addKey, addLink, addTrack, byId, emptied} from "./dom.js";
import {spanShowing} from "./steps.js";
import {figuresOf, longestDroppedIn, operationsIn} from "./sums.js";
import {changeView, currentView, notePicked} from "./view.js";
import {duration, operationText, outcomeText, shortened, wallTime, whole} from "./words.js";

/** @typedef {import("./data.js").Operation} Operation */

const OPERATIONS_LISTED = 10;

/**
 * What the reader has done with the lists, which outlasts a redraw.
 * @type {{lengths: Record<string, number | undefined>, open: Set<Operation>}}
 */
const lists = {lengths: {}, open: new Set()};

/** @param {import("./data.js").Part} part @param {number} scale */
function piecesOf({kind, runs}, scale) {
	return runs.map(([start, end]) => ({start: start * scale, end: end * scale, colour: `part-${kind}`}));
}

/** @param {HTMLElement} box @param {Operation} operation */
function addTimeline(box, {start, latency, parts, file, sector, bytes, remarks, meanwhile}) {
	for (const part of parts) {
		const lane = add(box, "div", "", "lane");
		addKey(lane, `${duration(part.time)}, ${Math.round(100 * part.time / latency)}%: ${part.label}`, `part-${part.kind}`);
		addTrack(lane, piecesOf(part, 1));
	}
	for (const text of meanwhile) add(box, "p", text);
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
	box.dataset.id = operation.id;
	addTimeline(box, operation);
	return box;
}

/** @param {Operation} operation @param {boolean} isOpen */
function noteOpen(operation, isOpen) {
	lists.open[isOpen ? "add" : "delete"](operation);
	if (isOpen || currentView().picked === operation.id) notePicked(isOpen ? operation.id : "");
}

/**
 * Gives those that it lists: the first few, and the one that the address names.
 * @param {HTMLElement} section
 * @param {string} title
 * @param {Operation[]} operations
 * @param {string} picked
 */
function addList(section, title, operations, picked) {
	const length = lists.lengths[section.id] ?? OPERATIONS_LISTED, listed = operations.filter(({id}, rank) => rank < length || id === picked);
	const longest = Math.max(...listed.map(operation => operation.latency));
	add(section, "h3", title);
	for (const operation of listed) {
		const box = addOperation(section, operation, longest);
		box.toggleAttribute("open", operation.id === picked || lists.open.has(operation));
		box.firstChild?.addEventListener("click", () => noteOpen(operation, !box.hasAttribute("open")));
	}
	if (operations.length > listed.length)
		addLink(add(section, "p"), `Show more of the ${whole(operations.length)}`, () => {
			lists.lengths[section.id] = 3 * length;
			showOperations(currentView());
			section.querySelectorAll("summary")[length]?.focus();
		});
	return listed.slice(0, length);
}

/**
 * @param {string} id
 * @param {string} title
 * @param {import("./data.js").Kept} kept
 * @param {import("./view.js").View} view
 */
function showSlowest(id, title, kept, {span, picked}) {
	const section = emptied(id), dropped = longestDroppedIn(kept, span);
	if (!kept.slowest.length) return;
	const listed = addList(section, title, operationsIn(kept.slowest, span), picked);
	if (dropped > (listed.length < OPERATIONS_LISTED ? 0 : listed[listed.length - 1].latency))
		add(section, "p", `The page keeps only the slowest of each moment, so this list may lack others of up to ${duration(dropped)}.`, "quiet");
	else if (!listed.length)
		add(section, "p", "The span has none.", "quiet");
}

/** @param {import("./view.js").View} view */
function showFailed({device, span, picked}) {
	const section = emptied("failed"), {errors} = figuresOf(device, span, CLASSES);
	const failed = operationsIn(device.failed, span).sort((a, b) => a.start - b.start);
	const listed = failed.length ? addList(section, `Failed bios on ${device.title}`, failed, picked) : [];
	if (errors && errors > listed.length) add(section, "p", `In all, ${whole(errors)} failed in the span.`, "quiet");
}

/** @param {import("./view.js").View} view */
export function showOperations(view) {
	showSlowest("calls", "The slowest file operations, on any device", calls, view);
	if (!view.device) return;
	showSlowest("bios", `The slowest bios on ${view.device.title}`, view.device.bios, view);
	showFailed(view);
}

/** For a reader who has come by a link. */
export function revealPicked() {
	const box = document.querySelector(`section > .operation[data-id="${CSS.escape(currentView().picked)}"]`);
	box?.scrollIntoView({block: "center"});
	box?.querySelector("summary")?.focus({preventScroll: true});
}
