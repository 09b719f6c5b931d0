import { get } from "./api.js";
import { badge, card, empty, muted, table } from "./dom.js";
import { counted, instant, words } from "./format.js";
import { filterBox, heading, matching } from "./parts.js";
import { portLink } from "./route.js";

const TONES = { critical: "bad", warning: "warn" };

export async function auditView(_parts, params) {
  const q = params.get("q"), { time, findings } = await get("audit");
  const shown = matching(findings, q, (f) => [f.kind, words(f.kind), f.severity, `${f.device}:${f.port}`]);
  const none = !time ? "The first audit has not run yet." : findings.length > 0 ? "No finding matches." : "Nothing was found in what the devices report of their cabling, settings, optics and capacity.";
  return {
    title: "Audit", refresh: true, slow: true,
    content: [
      heading("Audit", time && muted(`${counted(findings.length, "finding")} at ${instant(time)}`), filterBox("Filter by kind or port", q)),
      card(null, shown.length === 0 ? empty(none) : table(shown, [
        ["Severity", (f) => (f.waived ? badge("muted", "waived") : badge(TONES[f.severity] ?? "muted", f.severity))], ["Finding", (f) => words(f.kind)], ["Where", (f) => [portLink(f), f.ports?.length > 1 && muted(` and ${f.ports.length - 1} more`)]], ["Owner", (f) => f.owner],
        ["Expected", (f) => f.expected, "prose"], ["Seen", (f) => f.seen, "prose"], ["Remedy", (f) => f.waiver ?? f.remedy, "prose"],
      ])),
    ],
  };
}
