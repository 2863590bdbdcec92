// The box of values that follows the mouse, a tap or the keyboard's cursor.
import {colourOf} from "./colours.js";
import {add, addKey, byId, emptied} from "./dom.js";
import {gapAt, lengthOf, spanOfStep, startOf} from "./steps.js";
import {ownersOf} from "./sums.js";
import {processText, real, several, size, spanText, wallTime} from "./words.js";

const OWNERS_IN_READOUT = 3;

/**
 * @param {import("./data.js").Device} device
 * @param {number} step
 * @param {string[]} lines
 * @param {number} x
 * @param {number} y
 */
export function showReadout(device, step, lines, x, y) {
	const box = emptied("tooltip"), span = spanOfStep(step);
	add(box, "b", spanText(span));
	add(box, "span", ` ${wallTime(startOf(step)).slice("2026-01-31".length)}`, "quiet");
	if (gapAt(step) !== "-") add(box, "div", gapAt(step) === "D" ? "Part of the trace is missing here." : "Events were lost here.", "alarming");
	for (const line of lines) add(box, "div", line);
	for (const {name, pid, ios, read, written, busy} of ownersOf(device, "processes", span).owners.slice(0, OWNERS_IN_READOUT))
		addKey(add(box, "div"), `${processText({comm: name, pid})}: ${several(ios, "I/O")}, ${size(read + written)}`
			+ (busy ? `, ${real(busy / lengthOf(span))} in flight` : ""), colourOf(name));
	box.hidden = false;

	const room = document.documentElement.clientWidth, fitsRight = x + 16 + box.offsetWidth < room;
	const fitsBelow = y + 16 + box.offsetHeight < innerHeight;
	box.style.left = `${scrollX + (fitsRight ? x + 16 : Math.max(x - 16 - box.offsetWidth, 4))}px`;
	box.style.top = `${scrollY + (fitsBelow ? y + 16 : y - 16 - box.offsetHeight)}px`;
}

export function hideReadout() {
	byId("tooltip").hidden = true;
}
