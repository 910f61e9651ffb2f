// The pictures of the open session: its timeline, and its recurrence plot.

const ROLE_COLOURS = ["#0072b2", "#d55e00", "#66727a"], INK = "#1f2a30", GRAY = "#66727a";
const ROOMY_LANES = 8, JOINED_CHANGES = 30, AXIS = 40, MAX_CELLS = 300, SHADES = 6;
const rounded = (value) => Math.round(100 * value) / 100;
const box = (x, y, width, height) => `M${rounded(x)} ${rounded(y)}h${rounded(width)}v${rounded(height)}h${-rounded(width)}z`;

function sheet(width, height, ...shapes) {
  const style = { "font-family": "Arial, Helvetica, 'Liberation Sans', sans-serif", "font-size": 13, fill: INK };
  const ground = svg("rect", { width, height, fill: "#fff" });
  return svg("svg", { width, height, viewBox: `0 0 ${width} ${height}`, ...style }, ground, ...shapes);
}

function turnAxis(turns, width, y) {
  const steps = [1, 10, 100, 1e3, 1e4, 1e5, 1e6].flatMap((power) => [power, 2 * power, 5 * power]);
  const step = steps.find((size) => (size * width) / turns >= 48);
  const axis = svg("g", { "text-anchor": "middle", fill: GRAY, "font-size": 12 });
  for (let turn = step; turn <= turns; turn += step) {
    const x = ((turn - 0.5) * width) / turns;
    axis.append(svg("text", { x: rounded(x), y: y + 16, "text-anchor": x > width - 16 && "end" }, String(turn)));
  }
  axis.append(svg("text", { x: width / 2, y: y + 33 }, "Turn"));
  return axis;
}

// Marks of one look share a path, which keeps a session of any length quick to draw.
class Paths extends Map {
  add(colour, opacity, outline) {
    const key = `${colour} ${opacity}`;
    this.set(key, (this.get(key) ?? "") + outline);
  }

  shapes() {
    return [...this].map(([key, d]) => svg("path", { d, fill: key.split(" ")[0], opacity: key.split(" ")[1] }));
  }
}

function fitted(name, width) {
  const letters = [...name], context = (fitted.context ??= html("canvas").getContext("2d"));
  context.font = "13px Arial";
  const kept = letters.slice(0, 120);
  while (kept.length && context.measureText(`${kept.join("")}…`).width > width) kept.pop();
  return kept.join("") + (kept.length < letters.length ? "…" : "");
}

// Each of the session's topics has a lane. The picture is drawn at its true width, so that its text
// keeps its size on a phone.
function drawTimeline(study, session, matches, width) {
  const [first, end] = study.span(session), step = width / (end - first);
  const topics = [...new Set(study.topics.subarray(first, end))];
  topics.sort((a, b) => (a === study.meaningless) - (b === study.meaningless));
  const mark = topics.length > ROOMY_LANES ? 7 : 12, lane = 2 * mark + (topics.length > ROOMY_LANES ? 20 : 27);
  const lines = new Map(topics.map((topic, at) => [topic, (at + 1) * lane - mark - 2]));
  const bottom = topics.length * lane, marks = new Paths(), steps = new Paths();
  const left = (turn) => (turn - first) * step, wide = Math.min(Math.max(0.84 * step, 1.2), 22);

  for (let turn = first; turn < end; turn++) {
    const role = study.role(turn), line = lines.get(study.topics[turn]);
    const size = study.hasContent(turn) ? mark : mark / 2, top = line - [size, 0, size / 2][role];
    const x = left(turn) + (step - wide) / 2;
    marks.add(ROLE_COLOURS[role], study.isDoubtful(turn) ? 0.35 : 1, box(x, top, wide, size));
    // Lines that join the lanes show a few changes well, but many would hide the marks.
    if (study.isChange(turn) && study.changes[session].length <= JOINED_CHANGES) {
      steps.add(ROLE_COLOURS[role], 0.35, box(left(turn) - 0.5, line, 1, lines.get(study.before[turn]) - line));
    }
  }
  const found = matches.map((turn) => box(left(turn), lines.get(study.topics[turn]) - mark - 3, Math.max(step, 2), 2 * mark + 6));
  // A white edge keeps a name legible where a line crosses it.
  const halo = { stroke: "#fff", "stroke-width": 3, "paint-order": "stroke" };
  return sheet(width, bottom + AXIS,
    svg("path", { class: "on-screen", d: found.join(""), fill: "#f8e7b0" }),
    svg("path", { d: [...lines.values()].map((y) => `M0 ${y}H${width}`).join(""), stroke: "#c9cfd2" }),
    ...steps.shapes(),
    svg("rect", { class: "on-screen cursor", width: Math.max(step, 2), height: bottom, fill: "#b8860b", opacity: 0.3 }),
    ...marks.shapes(),
    ...topics.map((topic) => svg("text", { class: "lane", "data-topic": topic, x: 0, y: lines.get(topic) - mark - 5, ...halo, fill: topic === study.meaningless && GRAY }, fitted(study.names[topic], width))),
    turnAxis(end - first, width, bottom));
}

function likeness(study, a, b) {
  const size = study.vectorShares.length / study.topics.length;
  let sum = 0;
  for (let i = a * size; i < (a + 1) * size; i++) {
    for (let j = b * size; j < (b + 1) * size; j++) {
      if (study.vectorTopics[i] === study.vectorTopics[j]) sum += study.vectorShares[i] * study.vectorShares[j];
    }
  }
  return sum;
}

function drawRecurrence(study, session) {
  // A very long session is shown by evenly spaced turns, and an odd stride keeps both speakers.
  const [first, end] = study.span(session), stride = Math.ceil((end - first) / MAX_CELLS) | 1, turns = [];
  for (let turn = first; turn < end; turn += stride) turns.push(turn);
  const norms = turns.map((turn) => Math.sqrt(likeness(study, turn, turn)));
  const side = 560, cell = side / turns.length, cells = new Paths();
  turns.forEach((a, row) => turns.slice(0, row + 1).forEach((b, column) => {
    const shade = Math.round((SHADES * likeness(study, a, b)) / (norms[row] * norms[column] || 1));
    const colour = study.role(a) === study.role(b) ? ROLE_COLOURS[study.role(a)] : INK;
    if (shade) cells.add(colour, rounded(shade / SHADES), box(column * cell, row * cell, cell, cell));
  }));
  const frame = svg("path", { d: `M0.5 0V${side}H${side}`, fill: "none", stroke: "#c9cfd2" });
  return sheet(side, side + AXIS, ...cells.shapes(), frame, turnAxis(end - first, side, side));
}

