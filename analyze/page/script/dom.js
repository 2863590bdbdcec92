// Makes elements. A name from the trace only ever becomes a text node.
import {shortened} from "./words.js";

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} parent @param {string} tag */
export function add(parent, tag, text = "", className = "") {
	return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

/** @param {string} id */
export function emptied(id) {
	byId(id).replaceChildren();
	return byId(id);
}

/**
 * Hides the element if there is no text.
 * @param {string} id
 * @param {string} text
 */
export function say(id, text) {
	Object.assign(byId(id), {textContent: text, hidden: !text});
}

/** @param {HTMLElement} element @param {string} colour The name of a variable in page.css. */
export function tint(element, colour) {
	element.style.setProperty("--colour", `var(--${colour})`);
	return element;
}

/**
 * For a canvas, which knows no variables.
 * @param {string} colour
 */
export function paintOf(colour) {
	return getComputedStyle(document.documentElement).getPropertyValue(`--${colour}`);
}

/** @param {HTMLElement} parent @param {string} text @param {string} colour */
export function addKey(parent, text, colour) {
	return tint(add(parent, "span", text, "key"), colour);
}

/** @param {HTMLElement} parent @param {string} text @param {() => void} act */
export function addLink(parent, text, act, className = "action") {
	const button = add(parent, "button", text, `link ${className}`);
	button.addEventListener("click", act);
	return button;
}

/**
 * A long one shows in full when it is chosen.
 * @param {HTMLElement} parent
 * @param {string} name
 */
export function addName(parent, name, most = 64) {
	if (shortened(name, most) === name) return add(parent, "span", name);
	const button = addLink(parent, shortened(name, most), () => button.textContent = button.textContent === name ? shortened(name, most) : name, "");
	return Object.assign(button, {title: name});
}

/**
 * Gives the row's cells.
 * @param {HTMLElement} table
 * @param {string[]} texts
 */
export function addRow(table, texts, tag = "td") {
	const row = add(table, "tr");
	return texts.map(text => add(row, tag, text));
}

/** @param {HTMLElement} parent @param {{start: number, end: number, colour: string}[]} pieces In shares of its width. */
export function addTrack(parent, pieces) {
	const track = add(parent, "span", "", "track");
	for (const {start, end, colour} of pieces)
		Object.assign(tint(add(track, "span"), colour).style, {left: `${100 * start}%`, width: `${100 * (end - start)}%`});
}

/**
 * If drawing replaces what has the focus, its like gets it: the one with the same text, or else its section.
 * @param {() => void} draw
 */
export function keepingFocus(draw) {
	const focused = document.activeElement, home = focused?.parentElement?.closest("[id]");
	draw();
	if (!focused || focused.isConnected || !(home instanceof HTMLElement)) return;
	home.tabIndex = -1;
	// One inside a closed operation refuses it.
	for (const each of [...home.querySelectorAll(focused.tagName), home])
		if (each instanceof HTMLElement && !home.contains(document.activeElement) && (each === home || each.textContent === focused.textContent))
			each.focus({preventScroll: true});
}
