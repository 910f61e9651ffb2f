// The study's turns, and the search for those behind a count. A turn is its position among all.

const ROLES = ["patient", "counselor", "other"], THIRD_PARTY = 2;
const MOVE = 4, FOLLOWED = 8; // explorer.py sets these flags.
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const capital = (text) => text[0].toUpperCase() + text.slice(1);

async function unpacked([width, packed]) {
  const text = atob(packed), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[width](await new Response(stream).arrayBuffer());
}

class Study {
  static async read() {
    const { arrays, ...data } = JSON.parse(byId("explorer-data").textContent);
    const names = Object.keys(arrays), columns = await Promise.all(Object.values(arrays).map(unpacked));
    names.forEach((name, at) => (data[name] = columns[at]));
    return new Study(data);
  }

  constructor(data) {
    Object.assign(this, data);
    this.other = this.names.length - 2;
    this.meaningless = this.names.length - 1;
    // This is the topic of the last turn with content before each turn, or -1.
    this.before = new Int32Array(this.topics.length);
    this.changes = this.titles.map((_, session) => {
      const changes = [];
      let last = -1;
      for (let turn = this.starts[session]; turn < this.starts[session + 1]; turn++) {
        this.before[turn] = last;
        if (this.isChange(turn)) changes.push(turn);
        if (this.hasContent(turn)) last = this.topics[turn];
      }
      return changes;
    });
  }

  span(session) { return this.starts.slice(session, session + 2); }
  role(turn) { return this.flags[turn] & 3; }
  hasContent(turn) { return this.topics[turn] !== this.meaningless; }
  isChange(turn) { return this.hasContent(turn) && this.before[turn] >= 0 && this.before[turn] !== this.topics[turn]; }
  isDoubtful(turn) { return this.topics[turn] < this.other && this.percents[turn] < 50; }

  // A session's words are parsed only when it is opened. The list is empty if the page has none.
  speech(session) {
    this.lines ??= byId("speech").textContent.split("\n");
    return JSON.parse(this.lines[session] || "[]");
  }

  // This returns the topic that a turn comes from if it is of the kind `show`, and else null.
  source(show, turn, first) {
    if (show === "topic") return -1;
    if (show === "reply") {
      const isReply = turn > first && this.role(turn) + this.role(turn - 1) === 1;
      return isReply ? this.topics[turn - 1] : null;
    }
    const flags = this.flags[turn], stays = this.before[turn] === this.topics[turn];
    const fits = { stay: stays, switch: !stays, followed: flags & FOLLOWED }[show];
    return flags & MOVE && fits ? this.before[turn] : null;
  }

  // This maps each session to its turns that fit the search, and has those with most first.
  find({ show, role, from, to, group }) {
    const found = [];
    this.titles.forEach((_, session) => {
      if (group !== undefined && this.groupOf[session] !== group) return;
      const [first, end] = this.span(session), turns = [];
      for (let turn = first; turn < end; turn++) {
        if ((to !== undefined && this.topics[turn] !== to) || (role && ROLES[this.role(turn)] !== role)) continue;
        const source = this.source(show, turn, first);
        if (source !== null && (from === undefined || source === from)) turns.push(turn);
      }
      if (turns.length) found.push([session, turns]);
    });
    return new Map(found.sort((a, b) => b[1].length - a[1].length));
  }

  describe({ show, role, from, to, group }) {
    const named = (word, topic) => (topic in this.names ? ` ${word} “${this.names[topic]}”` : "");
    const by = role ? ` by the ${role}` : "", between = named("from", from) + named("to", to);
    const kinds = {
      topic: `Turns${by}${named("on", to)}`,
      reply: `Replies${by}${named("on", to)}${named("to a turn on", from)}`,
      stay: `Turns${by} that stay${named("on", from) || " on the topic"}`,
      switch: `Changes of topic${by}${between}`,
      followed: `Followed changes of topic${by}${between}`,
    };
    return kinds[show] + (group in this.groups ? ` in “${this.groups[group]}”` : "");
  }
}

