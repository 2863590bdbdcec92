// Unpacks what blktape-analyze put in the page. Times are nanoseconds into the trace.
// A table is one string, with spaces between its rows and commas between its numbers. An empty number is 0.

/**
 * @typedef {{name: string, label: ?string, has_io: boolean, takes_requests: boolean, has_counts: boolean,
 *            has_completions: boolean, iops: ?number}} DeviceFacts
 * @typedef {DeviceFacts & {cells: Record<string, ?string>, sectors: string, sectors_per_row: number}} PackedDevice
 * @typedef {{rows: ?string, names: ?string[]}} PackedShares
 * @typedef {{failed: ?string, slowest: ?string, longest_dropped: ?string, names: ?string[]}} PackedBios
 * @typedef {{cause: string, evidence: ?string, advice: ?string, is_trouble: boolean, culprit: ?string, stack: ?string,
 *            example?: {device: ?string, start_ns: number, end_ns: number}}} Paragraph
 * @typedef {{number: number, start_ns: number, end_ns: number, kind: string, culprit: ?string, device: ?string, sentence: string,
 *            victim: ?string, operation: ?string, during_ns: ?number, normal_ns: ?number}} Incident
 */

/**
 * @type {{traces: string[], host: ?string, kernel: ?string, wall_ns: ?number, events: number, has_paths: boolean, is_history: boolean,
 *   filters: Record<string, (string | number)[]>, is_cut: boolean, was_filtered: boolean,
 *   complete: boolean, doubts: string[], warnings: string[], gaps: string, unselected_troubles: string[],
 *   paragraphs: Paragraph[], observed: string[], inferred: string[], incidents: Incident[], incident_count: number,
 *   since_ns: number, duration_ns: number, start_ns: number, bin_ns: number, steps: number, sector_rows: number,
 *   devices: PackedDevice[], other_devices: DeviceFacts[], uncharted_devices: number, idle_devices: number,
 *   shares: {totals: ?string, processes: PackedShares, files: PackedShares}, slowest_bios: PackedBios[], neighbours: PackedShares,
 *   slowest_calls: {calls: {facts: string, parts: string, columns: string}[], steps_per_slot: number,
 *                   longest_dropped: ?string, names: ?string[]},
 *   workload: {sizes: {up_to_bytes: number, reads: number, writes: number}[],
 *              cache: {verdict: string, curve: {cache_bytes: number, miss_ratio: number}[]}},
 *   stacks: {stack: string, total_ns: number}[]}}
 */
export const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/**
 * @typedef {{count: number, sum: number}} Tally
 * @typedef {{first: number, counts: number[]}} Counts
 * @typedef {{step: number, kind: string, completed: number, errors: number, bytes: number, depthTime: number, longest: number,
 *            longestServed: number, served: Tally, queued: Tally, latencies: Tally, buckets: Counts}} Cell
 * @typedef {{ios: number, read: number, written: number, busy: number}} Amounts
 * @typedef {Amounts & {name: string, home: string, pid: number, isInferred: boolean}} Share Its home is a container or a cgroup.
 * @typedef {{kind: string, label: string, time: number, runs: [number, number][]}} Part Runs are shares of the whole.
 * @typedef {{id: string, start: number, latency: number, what: string, comm: string, pid: number, file: string,
 *            error: string, isUnfinished: boolean, remarks: string[], meanwhile: string[], parts: Part[], sector?: number, bytes?: number}} Operation
 * @typedef {{slowest: Operation[], longestDropped: number[], stepsPerSlot: number}} Kept
 * @typedef {DeviceFacts & {title: string, sectorsPerRow: number, cells: Cell[][], sectors: Counts[], totals: Amounts[],
 *            processes: Share[][], files: Share[][], bios: Kept, failed: Operation[]}} Device Its lists are by step.
 */

export const CLASSES = ["read", "write", "discard", "flush", "other"];
export const DATA_CLASSES = CLASSES.slice(0, 3);

const NAME_LEFT_OUT = "(a name that this page had no room for)";

/** @param {?string} table */
function rowsOf(table) {
	return table ? table.split(" ").map(row => row.split(",").map(Number)) : [];
}

/** @param {?string[]} names @param {number} number */
function nameIn(names, number) {
	return number < 0 ? NAME_LEFT_OUT : names?.[number] ?? "";
}

const neighbours = new Map(rowsOf(data.neighbours.rows).map(row => [row.slice(0, 3).join(), row.slice(3)]));

/** @param {number} start @param {number} latency @param {number} pid */
function meanwhileOf(start, latency, pid) {
	return (neighbours.get([start, latency, pid].join()) ?? []).filter(line => line >= 0).map(line => nameIn(data.neighbours.names, line));
}

/** @template T @returns {T[][]} */
function listsByStep() {
	return Array.from({length: data.steps}, () => []);
}

/** @param {PackedDevice} device */
function unpackCells(device) {
	/** @type {Cell[][]} */
	const cells = listsByStep();
	for (const kind of CLASSES)
		for (const [step, completed, errors, bytes, depthTime, longest, longestServed, ...rest] of rowsOf(device.cells[kind])) {
			const [served, queued, latencies] = [0, 2, 4].map(at => ({count: rest[at], sum: rest[at + 1]}));
			const buckets = {first: rest[6], counts: rest.slice(7)};
			cells[step].push({step, kind, completed, errors, bytes, depthTime, longest, longestServed, served, queued, latencies, buckets});
		}
	return cells;
}

/** @param {PackedShares} packed @returns {Share[][][]} by device and step */
function unpackShares({rows, names}) {
	const shares = data.devices.map(() => /** @type {Share[][]} */ (listsByStep()));
	for (const [device, step, ios, read, written, busy, name, home, pid, inferred] of rowsOf(rows))
		shares[device][step].push({ios, read, written, busy, name: nameIn(names, name), home: nameIn(names, home), pid, isInferred: !!inferred});
	return shares;
}

/**
 * @param {string} device
 * @param {number} latency
 * @param {number} queued Negative if it was not issued.
 * @param {boolean} takesRequests
 * @returns {Part[]}
 */
function partsOfBio(device, latency, queued, takesRequests) {
	if (!latency) return [];
	if (queued < 0 || queued > latency) return [{kind: "device", label: `${takesRequests ? "in" : "on or below"} ${device}`, time: latency, runs: [[0, 1]]}];
	return [{kind: "queued", label: `queued for ${device}`, time: queued, runs: [[0, queued / latency]]},
		{kind: "device", label: `on ${device}`, time: latency - queued, runs: [[queued / latency, 1]]}];
}

/** @param {number} index @param {"slowest" | "failed"} list @returns {Operation[]} */
function unpackBios(index, list) {
	const packed = data.slowest_bios[index], device = data.devices[index];
	return rowsOf(packed[list]).map(([start, latency, queued, sector, bytes, unfinished, inferred, pid, ...names], rank) => {
		const [what, error, comm, file] = names.map(number => nameIn(packed.names, number));
		return {id: `${list}${rank}`, start, latency, what, comm, pid, file, error, sector, bytes, isUnfinished: !!unfinished, meanwhile: meanwhileOf(start, latency, pid),
			remarks: inferred ? ["It is writeback, and is charged to the process that last dirtied the file."] : [],
			parts: partsOfBio(titleOf(device), latency, queued, device.takes_requests)};
	});
}

/** @param {{facts: string, parts: string, columns: string}} call @param {number} rank @returns {Operation} */
function unpackCall(call, rank) {
	const {names} = data.slowest_calls, [start, latency, unfinished, hasGaps, pid, ...numbers] = rowsOf(call.facts)[0];
	const [what, comm, file] = numbers.map(number => nameIn(names, number));
	/** @type {Part[]} */
	const parts = rowsOf(call.parts).map(([time, inferred, kind, label]) =>
		({kind: nameIn(names, kind), label: nameIn(names, label) + (inferred ? " (inferred)" : ""), time, runs: []}));
	let column = 0;
	for (const [part, width] of rowsOf(call.columns)) {
		parts[part].runs.push([column / 100, (column + width) / 100]);
		column += width;
	}
	return {id: `call${rank}`, start, latency, what, comm, pid, file, error: "", isUnfinished: !!unfinished, meanwhile: meanwhileOf(start, latency, pid),
		remarks: hasGaps ? ["The record of this time has gaps."] : [], parts: parts.filter(part => part.time)};
}

/** @param {DeviceFacts} device */
export function titleOf({name, label}) {
	return label ? `${label} (${name})` : name;
}

/** @returns {Device[]} */
function unpackDevices() {
	const processes = unpackShares(data.shares.processes), files = unpackShares(data.shares.files), totals = rowsOf(data.shares.totals);
	return data.devices.map((device, index) => ({
		...device,
		title: titleOf(device),
		sectorsPerRow: device.sectors_per_row,
		cells: unpackCells(device),
		sectors: rowsOf(device.sectors).map(([, first, ...counts]) => ({first, counts})),
		totals: totals.filter(row => row[0] === index).map(([, , ios, read, written, busy]) => ({ios, read, written, busy})),
		processes: processes[index],
		files: files[index],
		bios: {slowest: unpackBios(index, "slowest"), longestDropped: rowsOf(data.slowest_bios[index].longest_dropped)[0] ?? [], stepsPerSlot: 1},
		failed: unpackBios(index, "failed"),
	}));
}

export const devices = unpackDevices();

/** @type {Kept} */
export const calls = {
	slowest: data.slowest_calls.calls.map(unpackCall),
	longestDropped: rowsOf(data.slowest_calls.longest_dropped)[0] ?? [],
	stepsPerSlot: data.slowest_calls.steps_per_slot,
};

/**
 * The latency at which a bucket begins.
 * @param {number} bucket
 */
export function bucketEdge(bucket) {
	return 1000 * 2 ** Math.floor(bucket / 4) * (1 + bucket % 4 / 4);
}
