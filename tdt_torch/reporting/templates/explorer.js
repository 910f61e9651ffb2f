// Draws the chosen session: its topics over time, and a recurrence plot.
"use strict";
const data = JSON.parse(document.getElementById("explorer-data").textContent);
const arrays = {};
for (const [name, [width, packed]] of Object.entries(data.arrays)) {
  const text = atob(packed), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  arrays[name] = width === 2 ? new Uint16Array(bytes.buffer) : bytes;
}
const VECTOR = arrays.vectorShares.length / arrays.roles.length;
const ROLE_COLOURS = [[0, 114, 178], [213, 94, 0], [119, 119, 119]];
const BOTH_ROLES = [0, 0, 0];
const MAX_ROWS = 25, MAX_CELLS = 600;

const role = (turn) => arrays.roles[turn] & 3;
const probability = (turn) => (arrays.roles[turn] >> 2) / 63;
const contentful = (turn) => arrays.vectorShares[turn * VECTOR] > 0;

function surface(id, width, height) {
  const canvas = document.getElementById(id), context = canvas.getContext("2d");
  canvas.width = 2 * width;
  canvas.height = 2 * height;
  canvas.style.width = `${width}px`;
  context.scale(2, 2);
  context.font = "13px system-ui, sans-serif";
  context.textBaseline = "middle";
  return context;
}

function turnAxis(context, turns, left, width, y) {
  context.fillStyle = "#333";
  context.textAlign = "center";
  const step = [1, 2, 5].flatMap((n) => [1, 10, 100, 1e3, 1e4, 1e5].map((p) => n * p))
    .sort((a, b) => a - b).find((n) => turns / n <= 12);
  for (let turn = step; turn <= turns; turn += step) {
    context.fillText(turn, left + ((turn - 0.5) * width) / turns, y);
  }
  context.fillText("Turn", left + width / 2, y + 18);
}

function fitted(context, name, room) {
  const letters = [...name].slice(0, 80);
  while (context.measureText(`${letters.join("")}…`).width > room) letters.pop();
  return letters.join("") === name ? name : `${letters.join("")}…`;
}

function drawTimeline(first, end) {
  const counts = new Map();
  for (const topic of arrays.topics.subarray(first, end)) counts.set(topic, (counts.get(topic) ?? 0) + 1);
  const kept = new Set([...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, MAX_ROWS));
  const rows = [...counts.keys()].filter((topic) => kept.has(topic));
  const names = rows.map((topic) => data.names[topic]);
  if (counts.size > rows.length) names.push(`${counts.size - rows.length} more topics`);

  const left = 220, width = 760, high = 34, step = width / (end - first);
  const context = surface("timeline", left + width + 20, high * names.length + 44);
  context.textAlign = "right";
  names.forEach((name, row) => {
    context.fillStyle = "#1a1a1a";
    context.fillText(fitted(context, name, left - 12), left - 8, (row + 0.5) * high);
    context.fillStyle = "#ccc";
    context.fillRect(left, (row + 0.5) * high - 0.5, width, 1);
  });
  for (let turn = first; turn < end; turn++) {
    const at = rows.indexOf(arrays.topics[turn]), middle = ((at < 0 ? rows.length : at) + 0.5) * high;
    const size = contentful(turn) ? 14 : 4;
    const other = arrays.topics[turn] === data.names.length - 2;
    context.fillStyle = `rgba(${ROLE_COLOURS[role(turn)]},${other ? 1 : Math.max(0.2, probability(turn))})`;
    const top = middle - [size, 0, size / 2][role(turn)];
    context.fillRect(left + (turn - first) * step, top, Math.max(0.5, 0.85 * step), size);
  }
  turnAxis(context, end - first, left, width, high * names.length + 12);
}

function dot(a, b) {
  let sum = 0;
  for (let i = a * VECTOR; i < (a + 1) * VECTOR; i++) {
    for (let j = b * VECTOR; j < (b + 1) * VECTOR; j++) {
      if (arrays.vectorTopics[i] === arrays.vectorTopics[j]) sum += arrays.vectorShares[i] * arrays.vectorShares[j];
    }
  }
  return sum;
}

function drawRecurrence(first, end) {
  // A very long session is shown by evenly spaced turns; an odd stride keeps both speakers.
  const stride = Math.ceil((end - first) / MAX_CELLS) | 1, turns = [];
  for (let turn = first; turn < end; turn += stride) turns.push(turn);
  const norms = turns.map((turn) => Math.sqrt(dot(turn, turn)));
  const image = new ImageData(turns.length, turns.length);
  turns.forEach((a, row) => turns.slice(0, row + 1).forEach((b, column) => {
    const colour = role(a) === role(b) ? ROLE_COLOURS[role(a)] : BOTH_ROLES;
    const cosine = dot(a, b) / (norms[row] * norms[column] || 1);
    image.data.set([...colour, 255 * cosine], 4 * (row * turns.length + column));
  }));
  const cells = document.createElement("canvas");
  cells.width = cells.height = turns.length;
  cells.getContext("2d").putImageData(image, 0, 0);

  const side = 520, context = surface("recurrence", side + 20, side + 44);
  context.imageSmoothingEnabled = false;
  context.drawImage(cells, 1, 0, side, side);
  context.strokeStyle = "#999";
  context.stroke(new Path2D(`M1 0V${side}H${side + 1}`));
  turnAxis(context, end - first, 1, side, side + 12);
}

function show() {
  const session = chooser.selectedIndex, [first, end] = data.starts.slice(session, session + 2);
  document.getElementById("session-note").textContent =
    `${end - first} turns. Labels: ${data.labels[session] || "none"}.`;
  drawTimeline(first, end);
  drawRecurrence(first, end);
}

const chooser = document.getElementById("session");
data.titles.forEach((title, session) => chooser.add(new Option(title, session + 1)));
chooser.addEventListener("change", show);
show();
