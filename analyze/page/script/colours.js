// Gives the commands that matter most a colour each, for the whole page.
import {calls, data, devices} from "./data.js";
import {ownersOf} from "./sums.js";

const OWNER_COLOURS = 8;

/** @type {string[] | undefined} */
let coloured;

/** The culprit comes first, then whoever waited longest, and then the heaviest on each device. */
export function colouredCommands() {
	if (!coloured) {
		const rankings = devices.map(device => ownersOf(device, "processes", {from: 0, to: data.steps}).owners.map(owner => owner.name));
		const inTurn = rankings.flatMap(names => [...new Set(names)].map((name, rank) => ({name, rank}))).sort((a, b) => a.rank - b.rank);
		const wanted = [...data.paragraphs.map(paragraph => paragraph.culprit ?? ""), calls.slowest[0]?.comm ?? "", ...inTurn.map(each => each.name)];
		coloured = [...new Set(wanted)].filter(Boolean).slice(0, OWNER_COLOURS);
	}
	return coloured;
}

/** @param {string} comm */
export function colourOf(comm) {
	const index = colouredCommands().indexOf(comm);
	return index < 0 ? "nobody" : `owner-${index}`;
}
