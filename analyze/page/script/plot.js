// Puts a chart on the page, and lets the mouse, a finger and the keyboard read it and select in it.
import {axisOf, newPlot} from "./axes.js";
import {clockAxis} from "./clock.js";
import {add, addKey} from "./dom.js";
import {drawGaps, placeOfMark} from "./drawing.js";
import {addOperation} from "./operations.js";
import {hideReadout, showReadout} from "./readout.js";
import {spanAround, spanBetween, spanOfStep, startOf, stepAt} from "./steps.js";
import {operationsIn} from "./sums.js";
import {changeView, currentView, showAll} from "./view.js";
import {operationText, outcomeText} from "./words.js";

/**
 * @typedef {import("./charts.js").Chart} Chart
 * @typedef {import("./view.js").View} View
 * @typedef {{plot: uPlot, chart: Chart, view: View}} Drawn
 */

/** In pixels. A finger is less exact than a mouse. */
const MOUSE_REACH = 10, FINGER_REACH = 20;

/**
 * The step that was last pointed at, and where a selection by keyboard began.
 * @type {{step: ?number, anchor: ?number}}
 */
const cursor = {step: null, anchor: null};

/**
 * Around the step that was last pointed at, if that is in view.
 * @param {number} factor
 */
export function zoomBy(factor) {
	const {from, to} = currentView().span, {step} = cursor;
	const middle = step !== null && step >= from && step < to ? step + 0.5 : (from + to) / 2;
	changeView({span: spanAround(middle, (to - from) * factor)});
}

/** @param {number} step @param {View} view */
function within(step, {span}) {
	return Math.min(Math.max(step, span.from), span.to - 1);
}

/** @param {Drawn} drawn @param {MouseEvent} event */
function pointedAt({plot, chart, view}, event) {
	const box = plot.over.getBoundingClientRect(), left = event.clientX - box.left, top = event.clientY - box.top;
	let nearest = matchMedia("(pointer: coarse)").matches ? FINGER_REACH : MOUSE_REACH, mark = null;
	for (const each of chart.marks ?? []) {
		const {x, y} = placeOfMark(plot, each);
		const distance = Math.hypot((x - plot.bbox.left) / uPlot.pxRatio - left, (y - plot.bbox.top) / uPlot.pxRatio - top);
		// Of two at nearly one place, the slower is drawn on top.
		if (distance < nearest - 1) [nearest, mark] = [distance, each];
	}
	const time = mark ? mark.start + mark.latency : plot.posToVal(left, "x") * 1e9;
	return {step: within(stepAt(time), view), value: plot.posToVal(top, "y"), mark};
}

/**
 * @param {Drawn} drawn
 * @param {{step: number, value: ?number, mark: ?import("./data.js").Operation}} place
 * @param {number} x
 * @param {number} y
 */
function readOut({chart, view}, {step, value, mark}, x, y) {
	cursor.step = step;
	showReadout(view.device, step, [...mark ? [`${outcomeText(mark)}: ${operationText(mark)}`] : [], ...chart.describe(step, value)], x, y);
}

/** @param {Drawn} drawn @param {number} step */
function slowestAt({chart}, step) {
	return operationsIn(chart.marks ?? [], spanOfStep(step))[0] ?? null;
}

/** @param {number} step @param {number} anchor */
function spanFromAnchor(step, anchor) {
	return {from: Math.min(step, anchor), to: Math.max(step, anchor) + 1};
}

/** @param {Drawn} drawn @param {number} step */
function moveCursor(drawn, step) {
	const {plot} = drawn, box = plot.over.getBoundingClientRect(), {from, to} = spanFromAnchor(step, cursor.anchor ?? step);
	/** @param {number} border */
	const leftOf = border => plot.valToPos(startOf(border) / 1e9, "x");
	const left = (leftOf(step) + leftOf(step + 1)) / 2;
	plot.setCursor({left, top: box.height / 2});
	plot.setSelect({left: leftOf(from), width: cursor.anchor === null ? 0 : leftOf(to) - leftOf(from), top: 0, height: box.height}, false);
	readOut(drawn, {step, value: null, mark: slowestAt(drawn, step)}, box.left + left, box.top + box.height / 2);
}

/** @param {import("./data.js").Operation[]} marks Slowest first. @param {View} view @param {number} direction */
function pickNext(marks, view, direction) {
	const next = marks[marks.findIndex(({id}) => id === view.picked) + direction];
	if (next) changeView({picked: next.id});
}

/**
 * False for a key that means nothing here.
 * @param {Drawn} drawn
 * @param {KeyboardEvent} event
 */
function pressKey(drawn, {key, shiftKey}) {
	const {view} = drawn, {from, to} = view.span, step = within(cursor.step ?? from, view), leap = Math.ceil((to - from) / 10);
	/** @type {Record<string, number | undefined>} */
	const targets = {ArrowLeft: step - 1, ArrowRight: step + 1, PageUp: step - leap, PageDown: step + leap, Home: from, End: to - 1};
	const target = targets[key];
	if (target !== undefined) {
		cursor.anchor = shiftKey ? cursor.anchor ?? step : null;
		moveCursor(drawn, within(target, view));
	} else if (key === "Enter") {
		changeView(cursor.anchor === null ? {picked: slowestAt(drawn, step)?.id ?? ""} : {span: spanFromAnchor(step, cursor.anchor)});
	} else if ((key === "ArrowUp" || key === "ArrowDown") && drawn.chart.marks) {
		pickNext(drawn.chart.marks, view, key === "ArrowUp" ? -1 : 1);
	} else if (key === "+" || key === "=" || key === "-") {
		zoomBy(key === "-" ? 2 : 0.5);
	} else if (key === "Escape") {
		showAll();
	} else {
		return false;
	}
	return true;
}

/** @param {uPlot} plot */
function selectDragged(plot) {
	const {left, width} = plot.select;
	if (width) changeView({span: spanBetween(plot.posToVal(left, "x") * 1e9, plot.posToVal(left + width, "x") * 1e9)});
	plot.setSelect({left: 0, top: 0, width: 0, height: 0}, false);
}

/** @param {HTMLElement} parent @param {Chart} chart @param {View} view */
function drawChart(parent, chart, view) {
	/** @type {[number, number]} */
	const times = [startOf(view.span.from) / 1e9, Math.max(startOf(view.span.to), startOf(view.span.from) + 1000) / 1e9];
	/** @param {number} time */
	const format = time => `${Number(time.toFixed(9))} s`;
	const labelWidth = 8 * format(Number(times[1].toFixed(Math.max(0, 2 - Math.floor(Math.log10(times[1] - times[0])))))).length;
	return newPlot(parent, {
		height: chart.height,
		scales: {x: {time: false, range: () => times}, y: {range: () => chart.range}},
		axes: [axisOf(format, {size: 22, space: 10 + labelWidth, ...view.showsClock && clockAxis(times)}), axisOf(chart.format, chart.ticks && {incrs: chart.ticks})],
		cursor: {y: false, points: {show: false}, drag: {x: true, y: false, setScale: false, dist: 5},
			sync: {key: "time", filters: {pub: type => type === "mousemove" || type === "mouseleave"}}},
		hooks: {setSelect: [selectDragged], draw: [plot => {
			plot.ctx.save();
			drawGaps(plot, view.span);
			chart.draw(plot);
			plot.ctx.restore();
		}]},
	}, [times, chart.range]);
}

/** A chart's place on the page, which stays and keeps the focus while its chart is drawn anew. */
export class Panel {
	/** @param {HTMLElement} parent */
	constructor(parent) {
		this.box = add(parent, "div", "", "chart");
		this.legend = add(this.box, "div", "", "legend");
		this.holder = Object.assign(add(this.box, "div", "", "plot"), {tabIndex: 0});
		this.picked = add(this.box, "div", "", "picked");
		/** @type {?Drawn} */
		this.drawn = null;
		this.holder.setAttribute("role", "application");
		this.holder.setAttribute("aria-describedby", "help");
		this.listen();
	}

	listen() {
		const {holder} = this;
		holder.addEventListener("mouseleave", hideReadout);
		holder.addEventListener("blur", hideReadout);
		holder.addEventListener("mousemove", event => this.drawn && readOut(this.drawn, pointedAt(this.drawn, event), event.clientX, event.clientY));
		holder.addEventListener("click", event => {
			const mark = this.drawn && pointedAt(this.drawn, event).mark;
			if (mark) changeView({picked: mark.id});
		});
		holder.addEventListener("keydown", event => {
			const isOfBrowser = event.altKey || event.ctrlKey || event.metaKey;
			if (this.drawn && !isOfBrowser && pressKey(this.drawn, event)) event.preventDefault();
		});
	}

	/** @param {?Chart} chart @param {View} view */
	show(chart, view) {
		this.drawn?.plot.destroy();
		this.drawn = cursor.anchor = null;
		this.box.hidden = !chart;
		if (!chart) return;

		this.legend.replaceChildren();
		add(this.legend, "b", chart.title);
		for (const {name, colour} of chart.keys) addKey(this.legend, name, colour);
		add(this.legend, "span", chart.hint, "quiet");
		this.holder.setAttribute("aria-label", chart.title);
		this.holder.style.height = `${chart.height}px`;
		this.drawn = {plot: drawChart(this.holder, chart, view), chart, view};

		const picked = chart.marks?.find(({id}) => id === view.picked);
		this.picked.replaceChildren();
		this.picked.hidden = !picked;
		if (picked) addOperation(this.picked, picked, picked.latency).toggleAttribute("open", true);
	}
}
