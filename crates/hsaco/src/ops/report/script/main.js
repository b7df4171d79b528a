// Starts the parts of the page. `page.rs` joins the modules into one script, so no two may declare the same name.

import { drawSpills, startCharts } from "./charts.js";
import { startDetails } from "./details.js";
import { byId } from "./dom.js";
import { startFilters } from "./filter.js";
import { drawSizes, startSizes } from "./sizes.js";
import { startSummary } from "./summary.js";
import { layOutTable, startTable } from "./table.js";

byId("main").hidden = false;
// The filters come first, since what follows draws the kernels that they leave.
startFilters();
startSummary();
startSizes();
startCharts();
startTable();
startDetails();

// Labels are cut to the room that they have, which also changes when the page gets a scroll bar.
new ResizeObserver(() =>
  requestAnimationFrame(() => [drawSizes, drawSpills, layOutTable].forEach((draw) => draw())),
).observe(byId("gauge"));
