// The judgement of one run, as the job view and a saved file both show it.
import { chart } from "./chart.js";
import { atEnd, badge, bar, bullets, card, empty, h, muted, pairs, stack, table } from "./dom.js";
import { bits, change, count, counted, duration, instant, lasted, ms, percent, period, place, plain } from "./format.js";
import { changeMark, changeTable, heading, incidentLink, incidentMark, jobTitle } from "./parts.js";
import { around, link, portLink } from "./route.js";

const TROUBLE = 0.05, HOSTS = 8;
const VERDICTS = { fabric: ["bad", "Slowed by the fabric"], host: ["bad", "Slowed by one of its servers"], not_fabric: ["good", "Not the fabric"], unknown: ["warn", "Unknown"] };

export const verdictBadge = (report) => badge(...VERDICTS[report.verdict]);
const endOf = (job) => ms(job.start_time) + job.seconds * 1000;

/** One field of the report's throughput as points, moved later by shift. */
export const pointsOf = (report, field, shift = 0) => report.throughput.map((point) => [ms(point.start_time) + shift, ms(point.end_time) + shift, point[field]]);

function charts(report) {
  const unexplained = report.slow_periods.filter((slow) => !slow.incident_id);
  const marks = [
    ...report.incidents.map(incidentMark), ...report.config_changes.map(changeMark),
    ...unexplained.map((slow) => ({ start: ms(slow.start_time), end: ms(slow.end_time), label: slow.checkpoint ? "checkpoint" : "◆ slow, no incident", tone: "warn" })),
  ];
  const start = ms(report.job.start_time), end = endOf(report.job);
  const panel = (title, field, format, least, usual, height) => report.throughput.some((point) => point[field] !== null) && card(title, chart({
    title, format, least, start, end, marks, height,
    lines: [{ label: "this run", points: pointsOf(report, field) }, ...(usual ? [{ label: "usual", points: [[start, end, usual]] }] : [])],
  }));
  return [
    panel("Throughput of a port", "bps", bits, 1e6, report.speed.usual_bps, 210) || card("Throughput", empty("None of this run's traffic was measured.")),
    h("div", { class: "halves" }, panel("Step time", "step_seconds", duration, 0.01, report.speed.usual_step_seconds), panel("Time paused", "paused_share", percent, 0.1)),
  ];
}

function loadColumns(items) {
  const most = Math.max(...items.map((item) => item.bps ?? 0)), mostPause = Math.max(TROUBLE, ...items.flatMap((item) => [item.paused_share ?? 0, item.pausing_share ?? 0]));
  const pause = (share) => [percent(share), bar(share / mostPause, share >= TROUBLE ? "bad" : "")];
  return [
    ["Traffic a port", (item) => [bits(item.bps), bar(item.bps / most)], "number"], ["Paused", (item) => pause(item.paused_share), "number"],
    ["Pausing", (item) => pause(item.pausing_share), "number"], ["Retransmits", (item) => count(item.retransmits), "number"],
    ["Ack timeouts", (item) => count(item.ack_timeouts), "number"], ["Sequence errors", (item) => count(item.sequence_errors), "number"],
  ];
}

export const railTable = (rails) => (rails.length === 0 ? empty("No rail was measured.") : table(rails.toSorted((a, b) => a.plane - b.plane || a.rail - b.rail), [
  ["Rail", (rail) => place(rail) || "unknown"], ...loadColumns(rails), ["CNPs", (rail) => count(rail.cnps), "number"], ["Drops", (rail) => count(rail.drops), "number"],
]));

function hostCard({ hosts, hosts_during }) {
  const trouble = (host) => Math.max(host.paused_share ?? 0, host.pausing_share ?? 0), worst = hosts.toSorted((a, b) => trouble(b) - trouble(a)).slice(0, HOSTS);
  return hosts.length > 0 && card(["Servers", muted("the most paused, ", hosts_during.start_time ? period(hosts_during) : "over the whole run")],
    table(worst, [["Server", (host) => link(["device", host.name], host.name)], ...loadColumns(worst)]));
}

function incidentCard({ incidents, incidents_elsewhere }) {
  const elsewhere = incidents_elsewhere > 0 && muted(`${incidents_elsewhere} more elsewhere in the fabric`);
  return card(["Incidents on its paths", elsewhere], incidents.length === 0 ? empty("None.") : table(incidents, [
    ["Incident", incidentLink], ["Root", (i) => portLink(i, around(i))], ["Start", (i) => instant(i.start_time)], ["Lasted", (i) => (i.end_time ? lasted(i) : "open"), "number"],
    ["Slowed it by", (i) => (i.slowed_job ? percent(i.slowdown) : "nothing measurable"), "number"], ["Time lost", (i) => (i.slowed_job ? duration(i.time_lost_seconds) : "–"), "number"],
  ]));
}

/** controls stand at the end of the heading. */
export function reportContent(report, controls) {
  const { job, speed, aggressor } = report, costliest = report.incidents[0];
  return [
    heading(`Job ${jobTitle(job)}`, [verdictBadge(report), muted(job.user && `${job.user} · `, period(job))], controls),
    card(null, h("p", { class: "lead", id: "verdict" }, report.summary), pairs("figures", [
      ["Port to fix", report.fix && portLink(report.fix, costliest && around(costliest))],
      ["Lost to incidents", duration(report.time_lost_seconds)], ["GPU hours lost", plain(report.gpu_hours_lost)],
      ["Lost otherwise", report.unexplained_seconds > 0 && duration(report.unexplained_seconds)],
      ["Usual speed against earlier runs", speed.versus_earlier !== null && change(speed.versus_earlier - 1)],
      ["Congested by", aggressor && (aggressor.self ? "itself" : link(["job", aggressor.run_id], aggressor.job_id))],
      ["Ran for", duration(job.seconds)], ["Size", `${counted(job.nodes.length, "server")}, ${job.gpus_assumed ? "about " : ""}${counted(job.gpus, "GPU")}`],
      ["Measured", percent(report.coverage.share)],
    ])),
    h("div", { class: "split" }, stack(charts(report)), stack(
      report.next_check && card("Next step", h("p", {}, report.next_check)),
      report.evidence.length > 0 && card("Evidence", bullets(report.evidence)),
      report.coverage.gaps.length > 0 && card("Not measured", bullets(report.coverage.gaps)))),
    incidentCard(report),
    h("div", { class: "halves" }, card(["Rails", muted("over the whole run")], railTable(report.rails)), hostCard(report)),
    report.config_changes.length > 0 && card("Configuration changes", changeTable(report.config_changes)),
    atEnd(muted(`Run ${job.run_id}`)),
  ];
}
