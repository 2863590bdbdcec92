// The incidents of a span, on the time axis and in a table, each with its normal beside it.
import {latencyAxis} from "./charts.js";
import {colourOf} from "./colours.js";
import {data, devices} from "./data.js";
import {add, addLink, addRow, byId, emptied} from "./dom.js";
import {drawRise} from "./drawing.js";
import {spanAround, spanBetween, spanOfStep, startOf} from "./steps.js";
import {changeView} from "./view.js";
import {duration, seconds, wallTime, whole} from "./words.js";

/** @typedef {import("./data.js").Incident} Incident */

const INCIDENTS_LISTED = 20;

/**
 * The worst first.
 * @param {import("./steps.js").Span} span
 */
function incidentsIn({from, to}) {
	return data.incidents.filter(incident => incident.start_ns <= startOf(to) && incident.end_ns >= startOf(from));
}

/**
 * What hangs or fails has no mean.
 * @param {Incident} incident
 */
function heightOf(incident) {
	return incident.during_ns ?? Math.max(incident.end_ns - incident.start_ns, 1e6);
}

/** @param {Incident} incident */
function victimText({victim, operation}) {
	return [operation, victim].filter(Boolean).join(" of ") || "–";
}

/** @param {Incident} incident */
function paintName({culprit}) {
	return culprit ? colourOf(culprit) : "alarm";
}

/** @param {import("./view.js").View} view @returns {?import("./charts.js").Chart} */
export function incidentChart({span}) {
	if (!data.incidents.length) return null;
	const shown = incidentsIn(span);
	return {
		title: "Incidents", hint: "each rises from its victim's normal latency to that in the incident", height: 120, keys: [],
		...latencyAxis(shown.flatMap(incident => [incident.normal_ns ?? 0, heightOf(incident)])),
		draw: plot => shown.forEach(each => drawRise(plot, each.start_ns, each.end_ns, each.normal_ns, heightOf(each), paintName(each))),
		describe: step => incidentsIn(spanOfStep(step)).slice(0, 3).map(incident => incident.sentence),
	};
}

/**
 * With as much of its normal on each side.
 * @param {Incident} incident
 */
function showIncident(incident) {
	const {from, to} = spanBetween(incident.start_ns, incident.end_ns), device = devices.find(({name}) => name === incident.device);
	changeView({span: spanAround((from + to) / 2, 3 * (to - from) + 4), ...device && {device}});
	byId("span").scrollIntoView();
}

/** @param {import("./view.js").View} view */
export function showIncidents({span, showsClock}) {
	const section = emptied("incidents"), all = incidentsIn(span), listed = all.slice(0, INCIDENTS_LISTED).sort((a, b) => a.start_ns - b.start_ns);
	if (!listed.length) return;
	add(section, "h3", "Incidents");
	const table = add(add(section, "div", "", "wide"), "table");
	addRow(table, ["Start", "Lasted", "Normally", "Then", "Victim", "Cause"], "th");
	for (const incident of listed) {
		const means = [incident.normal_ns, incident.during_ns].map(mean => mean === null ? "–" : duration(mean));
		const [cell] = addRow(table, ["", duration(incident.end_ns - incident.start_ns), ...means, victimText(incident), incident.sentence]);
		addLink(cell, showsClock ? wallTime(incident.start_ns).slice(0, 19) : `${seconds(incident.start_ns, 1)} s`, () => showIncident(incident), "");
	}
	if (all.length > listed.length || data.incident_count > data.incidents.length)
		add(section, "p", `These are the worst in the span. The page has ${whole(data.incidents.length)} of all ${whole(data.incident_count)}.`, "quiet");
}
