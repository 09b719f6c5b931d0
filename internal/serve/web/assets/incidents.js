import { get } from "./api.js";
import { card, empty, historyNotice } from "./dom.js";
import { heading, incidentTable, rangeControl, shownOf } from "./parts.js";
import { range } from "./route.js";

export async function incidentsView() {
  const { query, preset } = range(), answer = await get("incidents", { ...query, limit: 500 });
  return {
    title: "Incidents", refresh: Boolean(preset),
    content: [
      heading("Incidents", shownOf(answer, answer.incidents, "incident"), rangeControl()), historyNotice(answer),
      card(null, answer.incidents.length > 0 ? incidentTable(answer.incidents) : empty("No incident was found in this time range.")),
    ],
  };
}
