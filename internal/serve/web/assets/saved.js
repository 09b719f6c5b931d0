// The entry of a report that `explain --html` saved. Where scripts are off, its text stays in place.
import { drawAll } from "./canvas.js";
import { nodes } from "./dom.js";
import { reportContent } from "./report.js";

const report = JSON.parse(document.getElementById("report").textContent);
document.getElementById("view").replaceChildren(...nodes(reportContent(report)));
drawAll();
