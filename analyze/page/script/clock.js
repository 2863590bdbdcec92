// The time of day: reads it as logs write it, and puts it on an axis. The page's clock is UTC.
import {data} from "./data.js";
import {startOf} from "./steps.js";
import {wallTime} from "./words.js";

const DAY = 86400e9, MINUTE = 60e9;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/**
 * In hours. Names that stand for several zones are left out.
 * @type {Record<string, number | undefined>}
 */
const ZONES = {Z: 0, UTC: 0, GMT: 0, WET: 0, WEST: 1, CET: 1, CEST: 2, EET: 2, EEST: 3, MSK: 3, JST: 9, KST: 9, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13,
	EST: -5, EDT: -4, CDT: -5, MST: -7, MDT: -6, PST: -8, PDT: -7};

const TIMESTAMP = new RegExp("(?:(?<year>\\d{4})[-/](?<month>\\d\\d)[-/](?<day>\\d\\d)[ T]+"
	+ `|(?<monthName>${MONTHS.join("|")}) +(?<dayOfName>\\d\\d?) +|\\b[IWEF](?<shortMonth>\\d\\d)(?<shortDay>\\d\\d) +)?`
	+ "(?<hour>\\d\\d?):(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:[.,]\\d*)?))?(?<rest>.*)", "i");

/** In seconds. */
const TICK_LENGTHS = [1e-3, 1e-2, 0.1, 1].flatMap(unit => [unit, 2 * unit, 5 * unit])
	.concat([10, 15, 30].concat([1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720].map(minutes => 60 * minutes), [1, 2, 7, 14, 28, 364].map(days => 86400 * days)));

/**
 * The offsets from UTC that the text after a time may mean. With no zone, that is UTC or the reader's own.
 * @param {string} rest
 * @param {Date} middle
 */
function offsetsOf(rest, middle) {
	const offset = /^ ?(?:UTC|GMT)?([+-])(\d\d):?(\d\d)?\b/.exec(rest), name = /^(?:Z| [A-Z]{2,4}T| UTC| MSK)\b/.exec(rest)?.[0].trim();
	if (offset) return [Number(`${offset[1]}1`) * (60 * Number(offset[2]) + Number(offset[3] ?? 0)) * MINUTE];
	return name ? [(ZONES[name] ?? NaN) * 60 * MINUTE] : [0, -middle.getTimezoneOffset() * MINUTE];
}

/**
 * Seconds, a time of day, or a line of a log that has one. NaN for anything else.
 * @param {string} text
 */
export function timeTyped(text) {
	const found = TIMESTAMP.exec(text)?.groups, zero = data.wall_ns;
	if (!found || zero === null) return Number(text.replace(",", ".")) * 1e9;

	const middle = zero + startOf(data.steps / 2), date = new Date(middle / 1e6);
	const ofDay = (Number(found.hour) * 60 + Number(found.minute)) * MINUTE + Number(found.second?.replace(",", ".") ?? 0) * 1e9;
	const month = found.monthName ? MONTHS.indexOf(found.monthName.toLowerCase()) : Number(found.month ?? found.shortMonth) - 1;
	const day = Number(found.day ?? found.dayOfName ?? found.shortDay);
	const years = found.year ? [Number(found.year)] : [0, -1, 1].map(away => date.getUTCFullYear() + away);
	// A bare time is the last such moment on the page.
	const times = offsetsOf(found.rest, date).flatMap(offset => day
		? years.map(year => Date.UTC(year, month, day) * 1e6 - zero + ofDay - offset)
		: [ofDay - offset - zero + DAY * Math.floor((zero + startOf(data.steps) - ofDay + offset) / DAY),
			ofDay - offset - zero + DAY * Math.round((middle - ofDay + offset) / DAY)]);
	const slack = data.duration_ns / 2 + MINUTE;
	return times.find(time => time >= startOf(0) && time <= startOf(data.steps)) ?? times.find(time => Math.abs(time + zero - middle) < slack) ?? NaN;
}

/**
 * For an axis in seconds into the trace, whose ticks are round times of day.
 * @param {[number, number]} range
 * @returns {uPlot.Axis}
 */
export function clockAxis([start, end]) {
	const sinceMidnight = (data.wall_ns ?? 0) % DAY / 1e9, hasDays = end - start > 86400;
	/** @param {number} time @param {number} length */
	const label = (time, length) => wallTime(time * 1e9 + 5e5).slice(hasDays ? 5 : 11, length >= 86400 ? 10 : length >= 60 ? 16 : length >= 1 ? 19 : 23);
	return {
		space: end - start > 20 && !hasDays ? 56 : 80,
		incrs: TICK_LENGTHS,
		splits(_plot, _axis, least, most, length) {
			const first = Math.ceil((least + sinceMidnight) / length) * length - sinceMidnight;
			return Array.from({length: Math.floor((most - first) / length) + 1}, (_, index) => first + index * length);
		},
		values: (_plot, ticks, _axis, _space, length) => ticks.map(tick => label(tick, length)),
	};
}
