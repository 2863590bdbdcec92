// Numbers and names as people read them.
import {data} from "./data.js";
import {startOf} from "./steps.js";

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
	let unit = 0;
	for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
	return `${Number(value.toPrecision(3))}${units[unit]}`;
}

/** @param {number} ns */
export function duration(ns) {
	return ns >= 1e12 ? `${whole(ns / 1e9)} s` : scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
}

/** @param {number} bytes */
export function size(bytes) {
	return scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB", " EiB"]);
}

/** @param {number} value */
export function brief(value) {
	return scaled(value, 1000, ["", "k", "M", "G"]);
}

/** @param {number} value */
export function whole(value) {
	return Math.round(value).toLocaleString("en");
}

/** @param {number} value */
export function real(value) {
	return value >= 100 ? whole(value) : String(Number(value.toPrecision(3)));
}

/** @param {number} count @param {string} noun */
export function several(count, noun) {
	return `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * As many decimals as tell two steps apart, or `least`.
 * @param {number} ns
 * @param {number} least
 */
export function seconds(ns, least = 0) {
	const decimals = Math.max(least, Math.ceil(9 - Math.log10(data.bin_ns) - 1e-9));
	return String(Number((ns / 1e9).toFixed(Math.max(decimals, 0))));
}

/** @param {import("./steps.js").Span} span */
export function spanText({from, to}) {
	return `${seconds(startOf(from), 3)} s to ${seconds(startOf(to), 3)} s`;
}

/**
 * "2026-01-31 12:00:00.000 UTC", or "" if the trace does not know.
 * @param {number} ns
 */
export function wallTime(ns) {
	return data.wall_ns === null ? "" : new Date((data.wall_ns + ns) / 1e6).toJSON()?.replace("T", " ").replace("Z", " UTC") ?? "";
}

/**
 * Keeps the two ends of a long name.
 * @param {string} name
 */
export function shortened(name, most = 64) {
	const letters = [...name];
	return letters.length <= most ? name : `${letters.slice(0, most / 4).join("")}…${letters.slice(1 - most * 3 / 4).join("")}`;
}

/** @param {{comm: string, pid: number}} process */
export function processText({comm, pid}) {
	return comm || pid ? `${comm || "?"} (${pid})` : "an unknown process";
}

/** @param {import("./data.js").Operation} operation */
export function outcomeText({latency, isUnfinished, error}) {
	if (isUnfinished) return `not ended after ${duration(latency)}`;
	if (error) return latency ? `${error} after ${duration(latency)}` : error;
	return duration(latency);
}

/** @param {import("./data.js").Operation} operation */
export function operationText(operation) {
	const {what, bytes, file, start} = operation;
	return `${what}${bytes ? ` of ${size(bytes)}` : ""}${file ? `, ${shortened(file)},` : ""} by ${processText(operation)} from ${seconds(start, 6)} s`;
}
