// A kernel's timeline, and its source beside its copies. This is a part of page.html.
const STEP_LOOKS = {
  "load": ["#99DDFF", "L"], "store": ["#77AADD", "S"], "async copy": ["#44BB99", "C"], "MMA": ["#BBCC33", "M"],
  "fence": ["#FFAABB", "F"], "arrive": ["#EEDD88", "A"], "wait": ["#EE8866", "W"], "barrier": ["#BBBBBB", "B"], "other": ["#EEEEEE", "\u00b7"],
};
const STEP_WIDTH = 16, MEMORY_HEIGHT = 140, MEMORY_GAP = 26, NAMES_WIDTH = 110, FAULT_COLOUR = "#C00";

function addShape(parent, tag, attributes, text) {
  const shape = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  if (text !== undefined) shape.textContent = text;
  return shape;
}

const lineName = place => `${place.file.split("/").at(-1)}:${place.line}`;

class TimelineChart {
  constructor(parent, timeline, onChoice) {
    this.steps = timeline.steps.map(([kind, warp, column, count, place, read, written, isAtFault, isUnfinished]) =>
      ({ kind, warp, column, count, place: timeline.places[place], read, written, spans: [...read, ...written], isAtFault, isUnfinished }));
    const most = value => this.steps.reduce((found, step) => Math.max(found, value(step)), 0);
    const warps = most(step => step.warp) + 1;
    Object.assign(this, { timeline, warps, rowHeight: warps > 16 ? 12 : 20, endByte: most(step => Math.max(0, ...step.spans.map(span => span[1]))) });
    this.firstByte = this.endByte - most(step => this.endByte - Math.min(...step.spans.map(span => span[0])));
    this.memoryTop = warps * this.rowHeight + MEMORY_GAP;
    const height = this.memoryTop + (this.endByte ? MEMORY_HEIGHT + 4 : -MEMORY_GAP + 4);

    const frame = add(parent, "div", undefined, "timeline");
    this.drawNames(addShape(frame, "svg", { width: NAMES_WIDTH, height }));
    this.port = add(frame, "div", undefined, "chart");
    this.sheet = addShape(this.port, "svg", { width: (most(step => step.column) + 2) * STEP_WIDTH, height });
    if (this.endByte) addShape(this.sheet, "rect", { y: this.memoryTop, width: "100%", height: MEMORY_HEIGHT, fill: "#f6f6f6" });
    this.drawMemory();
    for (const step of this.steps) this.drawStep(step).onmouseenter = () => onChoice(step);
    this.faults = this.steps.filter(step => step.isAtFault);
    this.drawFaults();
    // It opens on the fault, or else on the main loop.
    const opening = this.faults.at(-1) ?? this.steps.find(step => step.kind === "MMA");
    if (opening) this.port.scrollLeft = this.cornerOf(opening)[0] - this.port.clientWidth * (opening.isAtFault ? 0.7 : 0.2);
  }

  warpName(warp) {
    const { warpsPerBlock } = this.timeline;
    return this.warps > warpsPerBlock ? `CTA ${Math.floor(warp / warpsPerBlock)} warp ${warp % warpsPerBlock}` : `warp ${warp}`;
  }

  cornerOf(step) { return [step.column * STEP_WIDTH + 3, step.warp * this.rowHeight + 2]; }

  bandOf(step, [first, end]) {
    const y = byte => this.memoryTop + (byte - this.firstByte) / (this.endByte - this.firstByte) * MEMORY_HEIGHT;
    return { x: this.cornerOf(step)[0], y: y(first), width: STEP_WIDTH - 1, height: Math.max(2, y(end) - y(first)) };
  }

  drawNames(names) {
    const name = (y, text) => addShape(names, "text", { x: NAMES_WIDTH - 4, y, "text-anchor": "end" }, text);
    for (let warp = 0; warp < this.warps; ++warp) name((warp + 0.5) * this.rowHeight + 5, this.warpName(warp));
    if (!this.endByte) return;
    name(this.memoryTop + 9, `byte ${this.firstByte}`);
    name(this.memoryTop + MEMORY_HEIGHT / 2 + 4, "shared memory");
    name(this.memoryTop + MEMORY_HEIGHT, `byte ${this.endByte}`);
  }

  // Warps often do the same at once, and that is drawn once.
  drawMemory() {
    const drawn = new Set();
    for (const step of this.steps) {
      for (const span of step.spans) {
        const key = `${step.column} ${step.kind} ${span}`;
        if (!drawn.has(key)) addShape(this.sheet, "rect", { ...this.bandOf(step, span), fill: STEP_LOOKS[step.kind][0] });
        drawn.add(key);
      }
    }
  }

  drawStep(step) {
    const [x, y] = this.cornerOf(step), [fill, letter] = STEP_LOOKS[step.kind];
    step.shape = addShape(this.sheet, "g", {});
    addShape(step.shape, "rect", { x, y, width: STEP_WIDTH - 1, height: this.rowHeight - 1, fill, "fill-opacity": step.isUnfinished ? 0.45 : 1 });
    addShape(step.shape, "text", { x: x + STEP_WIDTH / 2 - 0.5, y: y + this.rowHeight / 2 + 3.5, "text-anchor": "middle" }, letter);
    return step.shape;
  }

  drawFaults() {
    const outline = { fill: "none", stroke: FAULT_COLOUR, "stroke-width": 2.5, "pointer-events": "none" };
    for (const step of this.faults) {
      const [x, y] = this.cornerOf(step);
      addShape(this.sheet, "rect", { x: x - 1, y: y - 1, width: STEP_WIDTH + 1, height: this.rowHeight + 1, ...outline });
      for (const span of step.spans) addShape(this.sheet, "rect", { ...this.bandOf(step, span), ...outline });
    }
    if (this.faults.length === 2 && !this.faults[1].isUnfinished) {
      const [[x1, y1], [x2, y2]] = this.faults.map(step => this.cornerOf(step)).map(([x, y]) => [x + STEP_WIDTH / 2, y + this.rowHeight / 2]);
      addShape(this.sheet, "line", { x1, y1, x2, y2, ...outline, "stroke-width": 1.5, "stroke-dasharray": "4 3" });
    }
  }

  describe(step) {
    const bytes = (verb, spans) => spans.length && `${verb} shared bytes ${spans.map(([first, end]) => `${first}-${end - 1}`).join(" and ")}`;
    const what = [`${this.warpName(step.warp)}: ${step.kind}`, step.count > 1 && `${step.count} instructions`, bytes("reads within", step.read),
      bytes("writes within", step.written), step.isUnfinished && "it never gets past this", step.isAtFault && "AT FAULT"];
    const { place } = step, source = place.text !== place.ptx ? `${lineName(place)}: ${place.text}   ` : "";
    return `${what.filter(Boolean).join(", ")}\n    ${source}PTX line ${place.ptxLine}: ${place.ptx}`;
  }
}

// One row for the copies of a source line that are alike but for their offsets. Gives the rows by line of PTX.
function showCopies(section, copies) {
  const lines = new Map(), rows = new Map();
  for (const copy of copies) {
    const line = lineName(copy.place), kind = JSON.stringify([copy.instruction, copy.from, copy.to, copy.wavefronts, copy.sectors]);
    if (!lines.has(line)) lines.set(line, new Map());
    lines.get(line).set(kind, [...lines.get(line).get(kind) ?? [], copy]);
  }
  const table = add(section, "table"), heading = add(table, "tr");
  for (const name of ["Source", "Copy", "Layouts", "Wavefronts", "Sectors"]) add(heading, "th", name);
  for (const [line, kinds] of [...lines].sort(([a], [b]) => a.localeCompare(b, "en", { numeric: true }))) {
    [...kinds.values()].forEach((alike, i) => {
      const [copy] = alike, row = add(table, "tr");
      if (i === 0) add(row, "td", `${line}\n${copy.place.text}`).rowSpan = kinds.size;
      add(row, "td", `${alike.length > 1 ? `${alike.length} \u00d7 ` : ""}${copy.instruction}`);
      const layouts = [[copy.from, copy.fromLayout], [copy.to, copy.toLayout]].filter(([, layout]) => layout);
      add(row, "td", layouts.map(([space, layout]) => `${space}, ${copy.elementBits} bits: ${layout}`).join("\n"));
      for (const cost of [copy.wavefronts, copy.sectors]) add(row, "td", cost ? `${cost[0]} (ideal ${cost[1]})` : "", cost?.[0] > cost?.[1] ? "cost dear" : "cost");
      for (const each of alike) rows.set(each.place.ptxLine, row);
    });
  }
  return rows;
}

let timelineChart = null;

function showKernel(parent, timeline, copies) {
  const section = add(parent, "section"), trail = document.getElementById("trail");
  let rows = new Map();
  const tell = steps => {
    trail.textContent = steps.map(step => timelineChart.describe(step)).join("\n");
    const chosen = steps.map(step => rows.get(step.place.ptxLine));
    for (const row of rows.values()) row.classList.toggle("chosen", chosen.includes(row));
  };
  add(section, "h2", `Timeline of block ${timeline.block}${timeline.isCut ? " (a part of it)" : ""}`);
  add(section, "p", "A step stands to the right of all that it has waited for. Below the warps is the shared memory that each step uses, where a pipeline's stages show as bands.", "note");
  const keys = add(section, "p");
  for (const [kind, [colour, letter]] of Object.entries(STEP_LOOKS).slice(0, -1)) add(keys, "span", `${letter} ${kind}`, "key").style.borderColor = colour;
  timelineChart = new TimelineChart(section, timeline, step => tell([step]));
  if (copies.length) {
    add(section, "h2", "Copies");
    add(section, "p", "Costs are of a warp's worst run. A lane copy's layout goes from (thread, value) to an element.", "note");
    rows = showCopies(section, copies);
  }
  trail.textContent = "Point at a step to see its source line and the bytes that it uses.";
  if (timelineChart.faults.length) tell(timelineChart.faults);
}
