// Draws the page, and again whenever the view, the width or the colours change.
import {CHARTS} from "./charts.js";
import {setUpControls, showControls} from "./controls.js";
import {devices} from "./data.js";
import {byId, keepingFocus} from "./dom.js";
import {showStacks} from "./flames.js";
import {showHeading} from "./heading.js";
import {incidentChart, showIncidents} from "./incidents.js";
import {revealPicked, showOperations} from "./operations.js";
import {Panel} from "./plot.js";
import {hideReadout} from "./readout.js";
import {showTables} from "./tables.js";
import {currentView} from "./view.js";
import {showWorkload} from "./workload.js";

const charts = [incidentChart, ...CHARTS], panels = charts.map(() => new Panel(byId("charts")));
let drawnWidth = 0;

function showCanvases() {
	const view = currentView();
	drawnWidth = document.body.clientWidth;
	hideReadout();
	showWorkload();
	if (view.device) charts.forEach((chartOf, index) => panels[index].show(chartOf(view), view));
}

function showView() {
	const view = currentView();
	showCanvases();
	showOperations(view);
	if (!view.device) return;
	showControls(view);
	showIncidents(view);
	showTables(view);
}

/** Paper is light and narrow, and nothing on it can be opened. */
function preparePrint() {
	const closed = [...document.querySelectorAll("details:not([open])")];
	/** @param {boolean} isPrinting */
	const switchTo = isPrinting => {
		document.documentElement.classList.toggle("printing", isPrinting);
		for (const details of closed) details.toggleAttribute("open", isPrinting);
		showCanvases();
	};
	switchTo(true);
	addEventListener("afterprint", () => switchTo(false), {once: true});
}

byId("span").hidden = !devices.length;
showHeading();
setUpControls();
showStacks();
showView();
revealPicked();
addEventListener("hashchange", () => keepingFocus(showView));
addEventListener("beforeprint", preparePrint);
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", () => keepingFocus(showCanvases));
// A phone resizes whenever its address bar hides.
addEventListener("resize", () => document.body.clientWidth === drawnWidth || keepingFocus(showCanvases));
