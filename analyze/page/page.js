// Draws the data that blktape-analyze put in the page. Names only ever become text nodes.
"use strict";

/**
 * @typedef {{op: string, ios: number, queued_ns: number, served_ns: number}} Phase
 * @typedef {{name: string, label: ?string, sectors_per_row: number, bins: string, phases: Phase[],
 *            takes_requests: boolean, iops: ?number, bytes_per_second: ?number, depth_mean: ?number}} Device
 * @typedef {{name: ?string, cgroup: ?string, pid: number, ios: number, read: number, written: number, inferred: boolean,
 *            shortfall: number}} Owner
 * @typedef {{part: string, label: string, inferred: boolean, duration_ns: number}} Part
 * @typedef {{operation: string, comm: ?string, file: ?string, time_ns: number, latency_ns: number, parts: Part[],
 *            timeline: {start_ns: number, end_ns: number, part: number}[]}} Operation
 * @typedef {{name: string, total: number, children: Map<string, Frame>}} Frame
 * @typedef {{title: string, format: (value: number) => string, first: number, names?: string[], colours: string[],
 *            rows?: number, edge?: (row: number) => number, isRate?: boolean, height: number}} Chart
 */

/**
 * @type {{host: ?string, kernel: ?string, wall_ns: ?number, events: number, doubts: string[], complete: boolean,
 *         uncharted_devices: number, start_ns: number, bin_ns: number, latency_rows: number, sector_rows: number,
 *         devices: Device[], processes: Owner[], files: Owner[], stacks: {stack: string, total_ns: number}[],
 *         heaviest_dropped: {processes: number, files: number}, operations: Operation[], verdict: string[], observed: string[],
 *         inferred: string[], causes: {kind: string}[]}}
 */
const data = JSON.parse(byId("data").textContent ?? "");

const LEFT = 78, BOTTOM = 20, TOP = 6, COLUMNS = 240, FRAME_HEIGHT = 18;

/** @type {{device: number, bins: number[][], from: number, to: number}} */
const shown = {device: 0, bins: [], from: 0, to: 0};

/** @param {string} id */
function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {HTMLElement} parent @param {string} tag @param {string} [text] @param {string} [className] */
function add(parent, tag, text = "", className = "") {
	return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
	let unit = 0;
	for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
	return `${Number(value.toPrecision(3))}${units[unit]}`;
}

/** @param {number} ns */
const duration = ns => scaled(ns, 1000, [" ns", " µs", " ms", " s"]);
/** @param {number} bytes */
const size = bytes => scaled(bytes, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
/** @param {number} value */
const count = value => scaled(value, 1000, ["", "k", "M", "G"]);
/** @param {string} name */
const colour = name => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** @param {number} bin */
function moment(bin) {
	const decimals = Math.ceil(1.5 - Math.log10((shown.to - shown.from) * data.bin_ns / 1e9));
	return `${((data.start_ns + bin * data.bin_ns) / 1e9).toFixed(Math.min(9, Math.max(0, decimals + 1)))} s`;
}

/** @param {HTMLElement} element @param {(event: PointerEvent) => string} describe */
function explain(element, describe) {
	const tooltip = byId("tooltip");
	element.addEventListener("pointermove", event => {
		tooltip.textContent = describe(event);
		tooltip.hidden = !tooltip.textContent;
		tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 20))}px`;
		tooltip.style.top = `${Math.min(event.clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
	});
	element.addEventListener("pointerleave", () => tooltip.hidden = true);
}

/**
 * The bins in view, joined into columns.
 * @param {Chart} chart
 */
function columnsOf(chart) {
	const step = Math.ceil((shown.to - shown.from) / COLUMNS), columns = [];
	for (let from = shown.from; from < shown.to; from += step) {
		const bins = shown.bins.slice(from, Math.min(from + step, shown.to));
		const divisor = chart.rows ? 1 : bins.length * (chart.isRate ? data.bin_ns / 1e9 : 1);
		const values = Array.from({length: chart.rows ?? chart.colours.length},
			(_, index) => bins.reduce((sum, bin) => sum + bin[chart.first + index], 0) / divisor);
		columns.push({from, to: from + bins.length, values});
	}
	return columns;
}

/** One chart on the shared time axis: a heat map if it has rows, else stacked columns. */
class Plot {
	/** @param {Chart} chart */
	constructor(chart) {
		const title = add(byId("charts"), "h3", chart.title);
		chart.names?.forEach((name, index) => addKey(title, name, chart.colours[index]));
		this.chart = chart;
		this.canvas = /** @type {HTMLCanvasElement} */ (add(byId("charts"), "canvas"));
		this.canvas.style.height = `${chart.height}px`;
		this.columns = columnsOf(chart);
		this.low = 0;
		this.high = 1;
		/** @type {?number} */
		this.dragStart = null;
		explain(this.canvas, event => this.describe(event));
		this.canvas.addEventListener("pointerdown", event => this.dragStart = event.offsetX);
		this.canvas.addEventListener("pointermove", event => this.dragStart === null || this.draw(event.offsetX));
		this.canvas.addEventListener("pointerup", event => this.endDrag(event.offsetX));
		this.canvas.addEventListener("pointerleave", event => this.endDrag(event.offsetX));
	}

	/** @param {number} bin */
	x(bin) {
		return LEFT + (bin - shown.from) / (shown.to - shown.from) * (this.canvas.clientWidth - LEFT);
	}

	/** @param {number} value */
	y(value) {
		return TOP + (this.high - value) / (this.high - this.low) * (this.chart.height - TOP - BOTTOM);
	}

	/** @param {number} x */
	binAt(x) {
		const share = Math.min(1, Math.max(0, (x - LEFT) / (this.canvas.clientWidth - LEFT)));
		return shown.from + share * (shown.to - shown.from);
	}

	/** @param {number} x */
	endDrag(x) {
		const start = this.dragStart;
		this.dragStart = null;
		if (start !== null && Math.abs(x - start) > 3)
			zoom(Math.floor(this.binAt(Math.min(x, start))), Math.ceil(this.binAt(Math.max(x, start))));
	}

	/** @param {PointerEvent} event */
	describe(event) {
		const {chart} = this, bin = this.binAt(event.offsetX);
		const column = this.columns.find(each => bin < each.to);
		const row = Math.floor(this.high - (event.offsetY - TOP) / (chart.height - TOP - BOTTOM) * (this.high - this.low));
		if (!column || event.offsetX < LEFT || (chart.edge && (row < this.low || row >= this.high))) return "";
		const lines = chart.edge
			? [`${chart.format(chart.edge(row))} to ${chart.format(chart.edge(row + 1))}: ${column.values[row]} I/Os`]
			: column.values.map((value, index) => `${chart.names?.[index] ?? "mean"}: ${chart.format(value)}`);
		return [`${moment(column.from)} to ${moment(column.to)}`, ...lines].join("\n");
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawHeat(pen) {
		const used = this.columns.flatMap(({values}) => values.flatMap((value, row) => value ? [row] : []));
		const most = Math.max(1, ...this.columns.map(({values}) => Math.max(...values)));
		this.low = used.length ? used.reduce((a, b) => Math.min(a, b)) & ~1 : 0;
		this.high = this.low + 4 * Math.ceil((used.reduce((a, b) => Math.max(a, b), this.low) + 1 - this.low) / 4);
		this.high = Math.min(this.high, this.chart.rows ?? 0);
		pen.fillStyle = colour(this.chart.colours[0]);
		for (const {from, to, values} of this.columns)
			values.forEach((value, row) => {
				pen.globalAlpha = value && 0.22 + 0.78 * Math.log(value) / Math.log(most + 1);
				this.fill(pen, from, to, row, row + 1);
			});
		pen.globalAlpha = 1;
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawStacks(pen) {
		this.high = Math.max(...this.columns.map(({values}) => values.reduce((a, b) => a + b))) || 1;
		for (const {from, to, values} of this.columns) {
			let base = 0;
			values.forEach((value, index) => {
				pen.fillStyle = colour(this.chart.colours[index]);
				this.fill(pen, from, to, base, base += value);
			});
		}
	}

	/** @param {CanvasRenderingContext2D} pen @param {number} from @param {number} to @param {number} low @param {number} high */
	fill(pen, from, to, low, high) {
		const left = Math.round(this.x(from)), top = Math.round(this.y(high));
		pen.fillRect(left, top, Math.round(this.x(to)) - left, Math.round(this.y(low)) - top);
	}

	/** @param {CanvasRenderingContext2D} pen */
	drawAxes(pen) {
		const {chart} = this, steps = chart.edge ? 4 : 2;
		pen.font = "11px system-ui, sans-serif";
		pen.textAlign = "right";
		for (let step = 0; step <= steps; step++) {
			const exact = this.low + (this.high - this.low) * step / steps, value = chart.edge ? Math.round(exact) : exact;
			pen.fillStyle = colour("rule");
			pen.fillRect(LEFT, Math.round(this.y(value)), this.canvas.clientWidth, 1);
			pen.fillStyle = colour("quiet");
			pen.fillText(chart.format(chart.edge?.(value) ?? value), LEFT - 6, this.y(value) + 4);
		}
		for (let step = 0; step <= 5; step++) {
			const bin = shown.from + (shown.to - shown.from) * step / 5;
			pen.textAlign = step === 0 ? "left" : step === 5 ? "right" : "center";
			pen.fillText(moment(bin), this.x(bin), chart.height - 5);
		}
	}

	/** @param {number} [dragEnd] */
	draw(dragEnd = 0) {
		const pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
		this.canvas.width = this.canvas.clientWidth * devicePixelRatio;
		this.canvas.height = this.chart.height * devicePixelRatio;
		pen.scale(devicePixelRatio, devicePixelRatio);
		this.columns = columnsOf(this.chart);
		if (this.chart.rows) this.drawHeat(pen);
		else this.drawStacks(pen);
		pen.globalCompositeOperation = "destination-over";
		this.drawAxes(pen);
		pen.fillStyle = colour("rule");
		if (this.dragStart !== null) pen.fillRect(this.dragStart, 0, dragEnd - this.dragStart, this.chart.height);
	}
}

/** @type {Plot[]} */
const plots = [];

/** @param {number} from @param {number} to */
function zoom(from, to) {
	if (to > from) Object.assign(shown, {from, to});
	byId("reset").toggleAttribute("disabled", shown.to - shown.from === shown.bins.length);
	plots.forEach(plot => plot.draw());
}

/** @param {HTMLElement} parent @param {string} name @param {string} tint */
function addKey(parent, name, tint) {
	add(parent, "span", name, "key quiet").style.setProperty("--colour", `var(--${tint})`);
}

/** @param {HTMLElement} parent @param {string} label @param {number} whole @param {[number, number, string, string][]} pieces */
function addBar(parent, label, whole, pieces) {
	const row = add(parent, "div", "", "row");
	add(row, "div", label);
	const track = add(row, "div", "", "track");
	for (const [start, end, tint, text] of pieces) {
		const piece = add(track, "div");
		Object.assign(piece.style, {left: `${100 * start / whole}%`, width: `${100 * (end - start) / whole}%`, background: `var(--${tint})`});
		explain(piece, () => text);
	}
}

/** @param {number} index */
function showDevice(index) {
	const {bins, phases, takes_requests: takesRequests, iops, bytes_per_second: rate, depth_mean: depth} = data.devices[index];
	const unit = takesRequests ? "requests" : "bios";
	const longest = Math.max(...phases.map(phase => phase.queued_ns + phase.served_ns));
	shown.device = index;
	shown.bins = bins.split(" ").map(bin => bin.split(",").map(Number));
	byId("phases").replaceChildren();
	byId("load").textContent = iops === null ? "" : [`${count(iops)} IOPS (${unit} with data)`, `${size(rate ?? 0)}/s`,
		depth !== null && `mean depth ${depth.toFixed(2)}`].filter(Boolean).join(" · ");
	if (takesRequests) addKey(byId("phases"), "a bio's wait in the queue (Q2D)", "queued");
	addKey(byId("phases"), takesRequests ? "a request's time on the device (D2C)" : "a bio's time on the device and below it (Q2C)", "device");
	for (const {op, ios, queued_ns: queued, served_ns: served} of phases)
		addBar(byId("phases"), `${op}: ${queued ? `${duration(queued)} queued, ` : ""}${duration(served)} on the device, ${ios.toLocaleString("en")} ${unit}`, longest,
			[[0, queued, "queued", `queued: ${duration(queued)}`], [queued, queued + served, "device", `on the device: ${duration(served)}`]]);
	zoom(shown.from, shown.to || shown.bins.length);
}

function showCharts() {
	const select = /** @type {HTMLSelectElement} */ (byId("device")), directions = ["read", "write"];
	for (const {name, label} of data.devices) add(select, "option", label ? `${label} (${name})` : name);
	select.addEventListener("change", () => showDevice(select.selectedIndex));
	byId("reset").addEventListener("click", () => zoom(0, shown.bins.length));
	addEventListener("resize", () => zoom(0, 0));
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => zoom(0, 0));
	plots.push(
		new Plot({title: "Latency, Q to C (stronger colour: more bios)", format: duration, first: 5, rows: data.latency_rows,
			edge: row => 1000 * 2 ** (row >> 1) * (row % 2 ? 1.5 : 1), colours: ["heat"], height: 190}),
		new Plot({title: "IOPS", format: value => `${count(value)}/s`, first: 0, names: ["read", "write and discard"], colours: directions, isRate: true, height: 100}),
		new Plot({title: "Throughput", format: value => `${size(value)}/s`, first: 2, names: directions, colours: directions, isRate: true, height: 100}),
		new Plot({title: "Depth", format: count, first: 4, colours: ["map"], height: 100}),
		new Plot({title: "Place on the device", format: size, first: 5 + data.latency_rows, rows: data.sector_rows,
			edge: row => 512 * row * data.devices[shown.device].sectors_per_row, colours: ["map"], height: 150}));
	showDevice(0);
}

function showOperations() {
	const kinds = new Set(data.operations.flatMap(({parts}) => parts.filter(part => part.duration_ns).map(part => part.part)));
	for (const kind of kinds) addKey(byId("operations"), kind, kind);
	for (const {operation, comm, file, time_ns: time, latency_ns: latency, parts, timeline} of data.operations)
		addBar(byId("operations"), `${duration(latency)} at ${(time / 1e9).toFixed(3)} s: ${operation} ${file ?? ""} by ${comm ?? "?"}`,
			data.operations[0].latency_ns, timeline.map(({start_ns: start, end_ns: end, part: index}) => {
				const {part, label, inferred, duration_ns: total} = parts[index];
				return [start, end, part, `${label}${inferred ? " (inferred)" : ""}: ${duration(end - start)} here, ${duration(total)} in all`];
			}));
}

/** @param {"processes" | "files"} id */
function showOwners(id) {
	const owners = data[id], dropped = data.heaviest_dropped[id], shortfall = Math.max(0, ...owners.map(owner => owner.shortfall));
	if (dropped)
		add(byId(id), "caption", `Approximate: there were too many ${id}, so light ones were dropped. None had more than ${size(dropped)}, and `
			+ (shortfall ? `one that is shown may lack up to ${size(shortfall)}.` : "those that are shown are exact."), "quiet");
	const rows = owners.map(({name, cgroup, pid, ios, read, written, inferred}) => [
		id === "files" ? `${name}` : `${name ?? "?"} (${pid}) ${cgroup ?? ""}${inferred ? ", writeback inferred" : ""}`,
		ios.toLocaleString("en"), size(read), size(written)]);
	for (const cells of rows.length ? [["", "Bios", "Read", "Written"], ...rows] : [["The trace names none."]]) {
		const row = add(byId(id), "tr");
		for (const cell of cells) add(row, row === byId(id).querySelector("tr") ? "th" : "td", cell);
	}
}

/**
 * Draws the path's last frame at full width, below its callers.
 * @param {Frame[]} path
 */
function showFlames(path) {
	const flames = byId("flames"), whole = path[path.length - 1].total;
	let deepest = 0;
	/** @param {Frame[]} chain @param {number} left */
	const place = (chain, left) => {
		const frame = chain[chain.length - 1], box = add(flames, "div", frame.name), isCaller = chain.length < path.length;
		deepest = Math.max(deepest, chain.length);
		Object.assign(box.style, {top: `${(chain.length - 1) * FRAME_HEIGHT}px`, left: `${100 * left / whole}%`, width: `${100 * Math.min(1, frame.total / whole)}%`});
		box.addEventListener("click", () => showFlames(chain));
		explain(box, () => `${frame.name}\n${duration(frame.total)}, ${(100 * frame.total / path[0].total).toFixed(1)}% of all`);
		for (const child of isCaller ? [path[chain.length]] : frame.children.values()) {
			if (child.total > whole / 1000 && chain.length < 300) place([...chain, child], left);
			left += child.total;
		}
	};
	flames.replaceChildren();
	place(path.slice(0, 1), 0);
	flames.style.height = `${deepest * FRAME_HEIGHT}px`;
}

function showStacks() {
	/** @type {Frame} */
	const root = {name: "all", total: 0, children: new Map()};
	for (const {stack, total_ns: total} of data.stacks) {
		let frame = root;
		root.total += total;
		for (const name of stack.split(";")) {
			const child = frame.children.get(name) ?? {name, total: 0, children: new Map()};
			frame.children.set(name, child);
			child.total += total;
			frame = child;
		}
	}
	byId("stacks").hidden = false;
	showFlames([root]);
}

function showHeader() {
	const warnings = [
		...data.doubts,
		!data.complete && "Part of the trace is missing.",
		data.uncharted_devices && `${data.uncharted_devices} quieter devices have no chart; --dev picks them.`].filter(Boolean);
	document.title = byId("title").textContent = `Storage on ${data.host ?? "an unnamed host"}`;
	byId("about").textContent = [data.wall_ns && new Date(data.wall_ns / 1e6).toUTCString(), data.kernel && `Linux ${data.kernel}`,
		`${data.events.toLocaleString("en")} block events`].filter(Boolean).join(" · ");
	Object.assign(byId("warning"), {textContent: warnings.join(" "), hidden: !warnings.length});
	for (const text of data.observed) add(byId("observed"), "li", text);
	// The last is the verdict once more.
	for (const text of data.causes.length ? data.inferred.slice(0, -1) : data.inferred) add(byId("inferred"), "li", text);
	data.verdict.forEach((text, at) => add(byId("verdict"), "p", text, ["hung", "error"].includes(data.causes[at]?.kind) ? "warning" : ""));
}

showHeader();
showOperations();
showOwners("processes");
showOwners("files");
if (data.stacks.length) showStacks();
if (data.devices.length) showCharts();
