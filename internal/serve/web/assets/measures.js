// What a heat map can show. A value's level is the number of steps that it has reached.
import { count, percent } from "./format.js";

const perSecond = { format: (x) => (x === null ? "–" : `${count(x)}/s`), brief: (x) => count(x, x < 1 ? 1 : 2) };
const share = { format: percent, brief: (x) => String(Math.round(x * 100)) };

export const MEASURES = {
  pause: { ...share, name: "Pause", help: "% of time paused, either way", ramp: "heat", steps: [0.002, 0.01, 0.05, 0.3, 0.8] },
  ecn: { ...perSecond, name: "ECN", help: "packets marked a second; marks without pause are healthy", ramp: "work", steps: [1, 100, 1e4, 1e5, 1e6] },
  cnp: { ...perSecond, name: "CNP", help: "notifications a second that slowed the sender", ramp: "work", steps: [1, 100, 1e3, 1e4, 1e5] },
  retransmits: { ...perSecond, name: "Retransmits", help: "retransmissions a second", ramp: "heat", steps: [0.001, 0.01, 0.1, 10, 100] },
  load: { ...share, name: "Load", help: "% of the link's speed, in the busier direction", ramp: "work", steps: [0.01, 0.2, 0.4, 0.6, 0.8] },
};

/** From this level on, a value is marked by more than its colour. */
export const HIGH = 3;

export const level = (measure, value) => measure.steps.filter((step) => value >= step).length;
