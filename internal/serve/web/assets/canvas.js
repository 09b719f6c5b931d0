// What canvases need and markup gets for nothing: the theme's colours, and drawing again at a new width.

export const FONT = "Inter, system-ui, sans-serif";

/** Resolves colours of theme.css, which light-dark() leaves open until an element uses them. */
export function palette() {
  const known = new Map();
  return (name) => {
    if (!known.has(name)) {
      const probe = document.body.appendChild(document.createElement("i"));
      probe.style.color = `var(--${name})`;
      known.set(name, getComputedStyle(probe).color);
      probe.remove();
    }
    return known.get(name);
  };
}

let drawings = [];

/** Has draw called with the element's width once it is on the page. draw may return what undoes it. */
export function drawn(element, draw) {
  drawings.push({ element, draw });
  return element;
}

/** Draws what is on the page, and releases what no longer is. */
export function drawAll() {
  drawings.forEach((drawing) => drawing.undo?.());
  drawings = drawings.filter(({ element }) => element.isConnected);
  const colour = palette();
  for (const drawing of drawings) drawing.undo = drawing.draw(drawing.element.clientWidth, colour);
}

let width = 0;
new ResizeObserver(() => {
  if (width === document.body.clientWidth) return;
  width = document.body.clientWidth;
  requestAnimationFrame(drawAll);
}).observe(document.body);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
