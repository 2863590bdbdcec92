// A flame graph that stays low: a run of frames without a fork takes one row.
import {data} from "./data.js";
import {add, byId, emptied} from "./dom.js";
import {duration} from "./words.js";

/** @typedef {{names: string[], total: number, children: Map<string, Frame>}} Frame */

const ROW_HEIGHT = 20, ROWS_BELOW = 14, THINNEST = 0.004;

/** @param {Frame} frame */
function joinRuns(frame) {
	for (let [only] = frame.children.values(); frame.children.size === 1 && only.total === frame.total; [only] = frame.children.values()) {
		frame.names.push(...only.names);
		frame.children = only.children;
	}
	for (const child of frame.children.values()) joinRuns(child);
}

function rootFrame() {
	/** @type {Frame} */
	const root = {names: ["all"], total: 0, children: new Map()};
	for (const {stack, total_ns: time} of data.stacks) {
		let frame = root;
		root.total += time;
		for (const name of stack.split(";")) {
			const child = frame.children.get(name) ?? {names: [name], total: 0, children: new Map()};
			frame.children.set(name, child);
			child.total += time;
			frame = child;
		}
	}
	for (const child of root.children.values()) joinRuns(child);
	return root;
}

/**
 * Draws the path's last frame at full width, below its callers, and spells out its run.
 * @param {Frame[]} path
 */
function showFlames(path) {
	const flames = emptied("flames"), widest = path[path.length - 1];
	let rows = 0;
	/** @param {Frame[]} chain @param {number} left */
	const place = (chain, left) => {
		const frame = chain[chain.length - 1], {names} = frame;
		const box = add(flames, "button", names.length > 2 ? `${names[0]} › ${names.length - 2} more › ${names[names.length - 1]}` : names.join(" › "));
		rows = Math.max(rows, chain.length);
		box.title = `${duration(frame.total)}, ${(100 * frame.total / path[0].total).toFixed(1)}% of all: ${names.join(" › ")}`;
		Object.assign(box.style, {top: `${(chain.length - 1) * ROW_HEIGHT}px`, left: `${100 * left / widest.total}%`,
			width: `${100 * Math.min(1, frame.total / widest.total)}%`});
		box.addEventListener("click", () => showFlames(chain));
		if (frame === widest) byId("frame").textContent = box.title;
		if (frame === widest && path.length > 1) box.focus({preventScroll: true});
		for (const child of chain.length < path.length ? [path[chain.length]] : frame.children.values()) {
			if (child.total > widest.total * THINNEST && chain.length < path.length + ROWS_BELOW) place([...chain, child], left);
			left += child.total;
		}
	};
	place(path.slice(0, 1), 0);
	flames.style.height = `${rows * ROW_HEIGHT}px`;
}

export function showStacks() {
	const root = rootFrame();
	byId("stacks").hidden = !root.total;
	if (root.total) showFlames([root]);
}
