// The first screen: which trace this is, what is wrong with it or with the storage, and the verdict.
import {calls, data, devices, titleOf} from "./data.js";
import {add, addLink, byId, say} from "./dom.js";
import {spanShowing} from "./steps.js";
import {changeView} from "./view.js";
import {duration, several, shortened, spanText, wallTime} from "./words.js";

/** A hundred disks can hang at once. */
const TROUBLES_OPEN = 3;

function filterWords() {
	return Object.entries(data.filters).flatMap(([flag, values]) => values.map(value => `--${flag} ${value}`));
}

function showTitle() {
	// A pipe was read from a copy, whose name means nothing.
	const names = data.traces.map(path => path.startsWith("/proc/self/fd/") ? "a pipe" : path.split("/").filter(Boolean).pop() ?? path);
	const name = shortened(names[0]) + (names.length > 1 ? ` and ${several(names.length - 1, "more file")}` : "");
	const limits = [filterWords().length && `only the I/O of ${filterWords().join(" ")}`,
		data.is_cut && `only ${spanText({from: 0, to: data.steps})} of the trace`].filter(Boolean);
	document.title = `${name}${data.host && data.host !== "(none)" ? ` on ${data.host}` : ""}${limits.length ? ", filtered" : ""}`;
	say("title", document.title);
	say("about", [duration(data.duration_ns), wallTime(data.since_ns) && `from ${wallTime(data.since_ns).replace(/\.\d+/, "")}`,
		data.kernel && `Linux ${data.kernel}`, !limits.length && data.events && several(data.events, "block event"),
		devices.length && data.since_ns < 0 && "0 s is the first event"].filter(Boolean).join(" · "));
	say("filters", [limits.length && `This page shows ${limits.join(", and ")}.`,
		data.was_filtered && "The trace was filtered when it was made, so its devices may have done more."].filter(Boolean).join(" "));
}

/** @param {HTMLElement} parent @param {import("./data.js").Paragraph} paragraph */
function addParagraph(parent, {cause, evidence, advice, stack, example, is_trouble: isTrouble}) {
	const box = add(parent, "div", "", isTrouble ? "trouble" : "finding");
	add(box, "p", cause, "cause");
	for (const text of [evidence, advice]) if (text) add(box, "p", text.replaceAll("`", ""));
	if (stack) {
		const more = add(box, "details");
		add(more, "summary", "Where it waits in the kernel", "quiet");
		add(more, "pre", stack);
	}
	if (example && devices.length)
		addLink(box, isTrouble ? "Show when" : "Show the slowest case", () => {
			const device = devices.find(({name}) => name === example.device);
			const same = [...calls.slowest, ...device?.failed ?? [], ...device?.bios.slowest ?? []].find(({start}) => start === example.start_ns);
			if (same) addEventListener("hashchange", () => document.querySelector(".picked:not([hidden])")?.scrollIntoView({block: "nearest"}), {once: true});
			changeView({span: spanShowing(example.start_ns, example.end_ns), picked: same?.id ?? "", ...device && {device}});
			byId("span").scrollIntoView();
		});
}

function showTroubles() {
	const troubles = data.paragraphs.filter(paragraph => paragraph.is_trouble);
	for (const trouble of troubles.slice(0, TROUBLES_OPEN)) addParagraph(byId("troubles"), trouble);
	if (troubles.length > TROUBLES_OPEN) {
		const more = add(byId("troubles"), "details");
		add(more, "summary", `${troubles.length - TROUBLES_OPEN} more hung or failed`, "alarming");
		for (const trouble of troubles.slice(TROUBLES_OPEN)) addParagraph(more, trouble);
	}
	for (const text of data.unselected_troubles) add(byId("troubles"), "p", `${text} The filters do not select it.`, "trouble");
}

function showDoubts() {
	const doubts = [...data.complete ? [] : ["Part of this trace is missing, so its figures may be too low."], ...data.doubts,
		...data.warnings.map(warning => `Warning: ${warning}.`)];
	if (!doubts.length) return;
	const box = add(byId("doubts"), "div", "", "note");
	for (const doubt of doubts.slice(0, TROUBLES_OPEN + 1)) add(box, "p", doubt);
	if (doubts.length <= TROUBLES_OPEN + 1) return;
	const more = add(box, "details");
	add(more, "summary", several(doubts.length - TROUBLES_OPEN - 1, "more warning"));
	for (const doubt of doubts.slice(TROUBLES_OPEN + 1)) add(more, "p", doubt);
}

function showVerdict() {
	const hasCause = data.paragraphs.some(paragraph => paragraph.example);
	if (!devices.length && !hasCause) return;
	for (const paragraph of data.paragraphs) if (!paragraph.is_trouble) addParagraph(byId("verdict"), paragraph);
	// The last that is inferred is the verdict once more.
	for (const text of data.inferred.slice(0, -1)) add(byId("inferred"), "li", text);
	for (const text of data.observed) add(byId("observed"), "li", text);
	byId("findings").hidden = !hasCause;
}

function showIdle() {
	const idle = data.other_devices.filter(device => !device.has_io).map(titleOf), shown = idle.slice(0, 8);
	const names = shown.join(", ") + (data.idle_devices > shown.length ? ` and ${several(data.idle_devices - shown.length, "other")}` : "");
	const verb = filterWords().length || data.is_cut ? " passes the filters" : "";
	if (idle.length) say("idle", `No I/O on ${names}${verb}.`);
	else if (!devices.length) say("idle", `No I/O${verb || " is in this trace"}.`);
	byId("idle").className = devices.length ? "quiet" : "finding cause";
}

export function showHeading() {
	showTitle();
	showTroubles();
	showDoubts();
	showVerdict();
	showIdle();
}
