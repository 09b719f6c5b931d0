import { chart } from "./chart.js";
import { card, h, muted, stack, table } from "./dom.js";
import { bits, bytes, change, count, duration, ms, percent, period, words } from "./format.js";
import { changeTable, heading, incidentMark, jobTitle } from "./parts.js";
import { pointsOf, railTable, verdictBadge } from "./report.js";
import { link } from "./route.js";

const FORMATS = { count, share: percent, seconds: duration, "bit/s": bits, "bytes/s": (x) => (x === null ? "–" : `${bytes(x)}/s`) };

function runCard(report, onlyHere) {
  return card([h("span", {}, link(["job", report.job.run_id], jobTitle(report.job))), verdictBadge(report), muted(period(report.job))],
    h("p", {}, report.summary), onlyHere.length > 0 && h("p", {}, muted("Only in this run: "), onlyHere.join(", ")), railTable(report.rails));
}

export function comparisonContent({ a, b, summary, measures, config_changes, nodes_only_in_a, nodes_only_in_b }) {
  const names = [a, b].map(({ job }) => (a.job.job_id === b.job.job_id ? job.run_id : job.job_id)), title = "Throughput of a port";
  const lines = [a, b].map((report, i) => ({ label: names[i], points: pointsOf(report, "bps", -ms(report.job.start_time)) }));
  const marks = [a, b].flatMap(({ incidents, job }, i) => incidents.map(incidentMark).map((mark) => (
    { ...mark, start: mark.start - ms(job.start_time), end: mark.end - ms(job.start_time), label: `${mark.label} in ${names[i]}` })));
  return [
    heading(`Job ${names[0]} against ${names[1]}`), card(null, h("p", { class: "lead" }, summary)),
    h("div", { class: "halves" },
      stack(card([title, muted("by time since each run's start")], chart({ title, lines, marks, format: bits, least: 1e6, start: 0, elapsed: true, height: 200 })),
        runCard(a, nodes_only_in_a), runCard(b, nodes_only_in_b)),
      card(null, table(measures, [
        ["Measure", (m) => words(m.name)], [names[0], (m) => FORMATS[m.unit](m.a), "number"], [names[1], (m) => FORMATS[m.unit](m.b), "number"], ["Change", (m) => change(m.change), "number"],
      ]))),
    config_changes.length > 0 && card("Configuration changes on their paths", changeTable(config_changes)),
  ];
}
