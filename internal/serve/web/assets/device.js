// The ports of one server or switch.
import { get } from "./api.js";
import { bar, card, historyNotice, muted, signed, table } from "./dom.js";
import { counted, instant, iso, period } from "./format.js";
import { HIGH, MEASURES, level } from "./measures.js";
import { heading, incidentTable } from "./parts.js";
import { link, portLink, range, timeOf } from "./route.js";

function state(port) {
  if (port.down) return port.peer ? signed("bad", "down") : muted("spare");
  return port.load === null && port.pause === null ? muted("not measured") : signed("good", "up");
}

function measureColumn([name, measure]) {
  const tone = (port) => (measure.ramp === "heat" && level(measure, port[name]) >= HIGH ? "bad" : "");
  return [measure.name, (port) => [measure.format(port[name]), (name === "pause" || name === "load") && bar(port[name], tone(port))], "number"];
}

export async function deviceView([name]) {
  const at = timeOf("at"), answer = await get("ports", { device: name, at: at && iso(at) }), { device, role } = answer.ports[0];
  const rooted = await get("incidents", { device, ...range().query, limit: 20 }), ports = answer.ports.filter((port) => !port.virtual);
  const when = at ? [signed("warn", `Past: ${period(answer)}`), link(["device", device], "Go live", { at: null })] : muted(`live at ${instant(answer.end_time)}`);
  return {
    title: device, refresh: !at,
    content: [
      heading(device, [muted(`${role} · ${counted(ports.length, "port")}`), when]), historyNotice(rooted),
      rooted.incidents.length > 0 && card("Incidents rooted on its links", incidentTable(rooted.incidents)),
      card(null, table(ports, [
        ["Port", (port) => link(["port", device, port.port], port.port)], ["State", state], ["Far end", (port) => portLink(port.peer)],
        ["Rail", (port) => port.rail ?? "–", "number"], ["Plane", (port) => port.plane ?? "–", "number"], ...Object.entries(MEASURES).map(measureColumn),
      ], 2048)),
    ],
  };
}
