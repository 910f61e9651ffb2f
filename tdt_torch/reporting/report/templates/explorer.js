// The session explorer. What it shows is held in the page's address, so that Back and links work.

const LISTED_SESSIONS = 60, LISTED_TURNS = 400; // Longer lists are shown a part at a time.
const SEARCHES = ["topic", "reply", "stay", "switch", "followed"];

// This reads an address such as #show=switch&to=3&session=7&turn=12. A section's address gives null.
function readAddress(address = location.hash) {
  const given = new URLSearchParams(address.slice(1));
  const whole = (key) => (/^\d+$/.test(given.get(key)) ? Number(given.get(key)) : undefined);
  const show = SEARCHES.find((kind) => kind === given.get("show"));
  const role = ROLES.find((name) => name === given.get("role"));
  const search = show && { show, role, from: whole("from"), to: whole("to"), group: whole("group") };
  return search || given.has("session") ? { search, session: whole("session"), turn: whole("turn") } : null;
}

// This scrolls a list so that an item and what leads up to it are in view, and leaves the page still.
function reveal(list, item, room) {
  const top = item.offsetTop - list.scrollTop;
  if (top < room * list.clientHeight / 2 || top + item.offsetHeight > list.clientHeight) {
    list.scrollTop = item.offsetTop - room * list.clientHeight;
  }
}

function further(label, act) {
  const button = html("button", {}, label);
  button.addEventListener("click", act);
  return html("li", { class: "further" }, button);
}

class Explorer {
  constructor(study) {
    this.study = study;
    this.matches = new Map();
    this.place = {};
    this.listen();
    this.follow();
    new ResizeObserver(() => this.drawn !== byId("timeline").clientWidth && this.drawTimeline()).observe(byId("timeline"));
    byId("explorer").dataset.ready = "";
  }

  listen() {
    const on = (id, event, act) => byId(id)?.addEventListener(event, act);
    addEventListener("hashchange", () => this.follow());
    // A link to the address that is already open changes nothing, but must still lead here.
    document.addEventListener("click", (event) => {
      if (event.target.closest("a")?.getAttribute("href") === location.hash && readAddress()) this.comeIntoView();
    });
    for (const id of ["session-search", "session-group", "session-changing"]) on(id, "input", () => this.listSessions());
    on("session-search", "keydown", (event) => event.key === "Enter" && byId("session-list").querySelector("a")?.click());
    on("session-list", "keydown", (event) => this.moveInList(event));
    on("previous-change", "click", () => this.stepToChange(-1));
    on("next-change", "click", () => this.stepToChange(1));
    on("previous-match", "click", () => this.stepToMatch(-1));
    on("next-match", "click", () => this.stepToMatch(1));
    on("end-search", "click", () => (location.hash = this.address(this.session, this.turn, null)));
    on("copy-link", "click", () => copy(new URL(this.address(this.session, this.turn), location.href).href));
    on("recurrence-fold", "toggle", () => this.drawRecurrence());
    on("viewer", "keydown", (event) => this.press(event));
    on("timeline", "click", (event) => {
      const { left, width } = byId("timeline").firstChild.getBoundingClientRect(), [first, end] = this.study.span(this.session);
      this.goTo(first + Math.floor(((event.clientX - left) / width) * (end - first)));
    });
    on("transcript", "click", (event) => {
      const item = event.target.closest("[data-turn]");
      if (item) this.goTo(this.study.starts[this.session] + Number(item.dataset.turn) - 1, false);
    });
  }

  address(session, turn, search = this.search) {
    const parts = { ...search, session: session + 1, turn: turn === undefined ? turn : turn - this.study.starts[session] + 1 };
    return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== undefined))}`;
  }

  // This shows what the address names. A history entry with no such address shows what it last did.
  follow() {
    const { study } = this, named = readAddress(), isNew = !history.state;
    const place = (this.place = named ?? history.state ?? this.place);
    history.replaceState(place, "");
    if (JSON.stringify(place.search) !== JSON.stringify(this.search)) {
      this.search = place.search;
      this.matches = place.search ? study.find(place.search) : new Map();
      this.clearFilters();
    }
    const [best = study.featured] = this.matches.keys();
    this.session = place.session - 1 in study.titles ? place.session - 1 : best;
    const [first, end] = study.span(this.session);
    this.turn = place.turn ? Math.min(first + place.turn - 1, end - 1) : this.ownMatches()[0] ?? first;
    this.showSession();
    // After Back, the browser itself returns to where the reader was.
    if (named && isNew) this.comeIntoView();
  }

  comeIntoView() {
    const isSideBySide = getComputedStyle(byId("explorer")).display === "grid";
    byId(isSideBySide || this.search ? "explorer" : "viewer").scrollIntoView({ block: isSideBySide ? "nearest" : "start" });
    if (!isSideBySide && this.search) byId("transcript").scrollIntoView({ block: "end" });
    if (!byId("session-list").contains(document.activeElement)) byId("timeline").focus({ preventScroll: true });
  }

  ownMatches() { return this.matches.get(this.session) ?? []; }

  // Steps within a session leave no history, so that Back leads to the session or the table before.
  goTo(turn, scroll = true) {
    const [first, end] = this.study.span(this.session);
    this.turn = Math.max(first, Math.min(turn, end - 1));
    this.place = { search: this.search, session: this.session + 1, turn: this.turn - first + 1 };
    this.showTurn(scroll);
    history[readAddress() ? "replaceState" : "pushState"](this.place, "", this.address(this.session, this.turn));
  }

  nextOf(turns, direction) {
    return direction > 0 ? turns.find((turn) => turn > this.turn) : turns.findLast((turn) => turn < this.turn);
  }

  stepToChange(direction) {
    this.goTo(this.nextOf(this.study.changes[this.session], direction) ?? this.turn);
  }

  // The matches run on from one session to the next, and from the last round to the first.
  stepToMatch(direction) {
    const turn = this.nextOf(this.ownMatches(), direction), sessions = [...this.matches.keys()];
    if (turn !== undefined) return this.goTo(turn);
    if (!sessions.length) return;
    const session = sessions.at((sessions.indexOf(this.session) + direction) % sessions.length);
    const entry = this.matches.get(session).at(direction > 0 ? 0 : -1);
    if (session === this.session) return this.goTo(entry);
    history.replaceState(this.place, "", this.address(session, entry));
    this.follow();
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const moves = { n: () => this.stepToChange(1), p: () => this.stepToChange(-1) };
    if (event.target === byId("timeline")) {
      const by = (step) => () => this.goTo(this.turn + step);
      Object.assign(moves, { arrowleft: by(-1), arrowup: by(-1), arrowright: by(1), arrowdown: by(1), home: by(-Infinity), end: by(Infinity) });
    }
    const move = moves[event.key.toLowerCase()];
    if (!move) return;
    event.preventDefault();
    move();
  }

  moveInList(event) {
    const item = event.target.closest("li");
    const next = { ArrowDown: item?.nextSibling, ArrowUp: item?.previousSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.firstChild.focus();
  }

  clearFilters() {
    byId("session-search").value = "";
    byId("session-changing").checked = false;
    if (byId("session-group")) byId("session-group").value = "";
  }

  about(session) {
    const { study } = this, [first, end] = study.span(session);
    const topics = () => [...new Set(study.topics.subarray(first, end))].filter((topic) => topic !== study.meaningless);
    return { group: study.groups[study.groupOf[session]], labels: study.labels[session], turns: end - first, topics: () => topics().map((topic) => study.names[topic]).join("; ") };
  }

  chosenSessions() {
    const { study } = this, group = byId("session-group")?.value, changing = byId("session-changing").checked;
    const words = byId("session-search").value.toLowerCase().split(/\s+/).filter(Boolean);
    const fits = (session) => {
      const about = this.about(session);
      const text = `${study.titles[session]} ${about.group ?? ""} ${about.labels} ${about.topics()}`.toLowerCase();
      return words.every((word) => text.includes(word));
    };
    const chosen = [...(this.search ? this.matches : study.titles).keys()].filter((session) =>
      (!group || study.groupOf[session] === Number(group)) && (!changing || study.changes[session].length) && (!words.length || fits(session)));
    // Typing a session's number puts that session first.
    const numbered = (session) => words.includes(String(session + 1));
    return words.length ? chosen.sort((a, b) => numbered(b) - numbered(a)) : chosen;
  }

  sessionItem(session) {
    const { study } = this, about = this.about(session), changes = study.changes[session].length;
    const mark = this.search ? `${this.matches.get(session).length} found` : changes ? counted(changes, "change") : "";
    const details = [about.group, about.labels || about.topics()].filter(Boolean).join(" · ");
    const isOpen = session === this.session;
    return html("li", {}, html("a", { href: this.address(session), "aria-current": isOpen && "true", tabindex: isOpen ? 0 : -1 },
      html("span", {}, study.titles[session]), html("em", {}, mark), html("small", {}, details)));
  }

  listSessions(around) {
    const list = byId("session-list"), chosen = this.chosenSessions(), hadFocus = list.contains(document.activeElement);
    const middle = around ?? (byId("session-search").value ? 0 : Math.max(chosen.indexOf(this.session), 0));
    const from = Math.max(middle - LISTED_SESSIONS, 0), to = middle + LISTED_SESSIONS;
    const items = chosen.slice(from, to).map((session) => this.sessionItem(session));
    list.replaceChildren(...items);
    if (from > 0) list.prepend(further("Earlier sessions", () => this.listSessions(from - 1)));
    if (to < chosen.length) list.append(further("More sessions", () => this.listSessions(to)));
    byId("session-count").textContent = `${chosen.length.toLocaleString("en")} of ${counted(this.study.titles.length, "session")}`;
    const item = items[middle - from];
    if (!item) return;
    item.firstChild.tabIndex = 0;
    reveal(list, item, 0.2);
    if (hadFocus) item.firstChild.focus({ preventScroll: true });
  }

  showSession() {
    const { study, session } = this, about = this.about(session), changes = study.changes[session].length;
    byId("session-title").textContent = study.titles[session];
    byId("session-note").textContent = [
      `${counted(about.turns, "turn")}, ${changes ? counted(changes, "change") : "no change"} of topic.`,
      about.group && `Group: ${about.group}.`,
      about.labels && `Labels: ${about.labels}.`,
    ].filter(Boolean).join(" ");
    byId("timeline").closest("figure").dataset.name = `session_${session + 1}_timeline`;
    byId("recurrence").closest("figure").dataset.name = `session_${session + 1}_recurrence`;
    byId("search-bar").hidden = !this.search;
    this.listSessions();
    this.listTurns(this.turn);
    this.drawTimeline();
    this.drawRecurrence();
    this.showTurn(true);
  }

  drawTimeline() {
    const holder = byId("timeline");
    this.drawn = holder.clientWidth;
    holder.replaceChildren(drawTimeline(this.study, this.session, this.ownMatches(), this.drawn));
    this.placeCursor();
  }

  placeCursor() {
    const [first, end] = this.study.span(this.session);
    byId("timeline").querySelector(".cursor").setAttribute("x", ((this.turn - first) * this.drawn) / (end - first));
  }

  // A timeline of many topics scrolls: within its figure on a wide screen, and by itself on a phone.
  revealLane() {
    const lane = byId("timeline").querySelector(`[data-topic="${this.study.topics[this.turn]}"]`);
    if (!this.study.hasContent(this.turn)) return;
    for (const frame of [byId("timeline"), byId("timeline").parentElement]) {
      const top = lane.getBoundingClientRect().top - frame.getBoundingClientRect().top;
      if (top < 0 || top > frame.clientHeight - 45) frame.scrollTop += top - frame.clientHeight / 2;
    }
  }

  drawRecurrence() {
    if (byId("recurrence-fold").open) byId("recurrence").replaceChildren(drawRecurrence(this.study, this.session));
  }

  listTurns(around) {
    const { study } = this, [first, end] = study.span(this.session), speech = study.speech(this.session);
    const from = Math.max(first, around - LISTED_TURNS), to = Math.min(end, around + LISTED_TURNS);
    const matches = new Set(this.ownMatches()), items = [], numbered = new Set();
    // Without this, names in a script that runs from right to left would swap places.
    const named = (topic) => html("bdi", {}, study.names[topic]);
    for (let turn = first; turn < end; turn++) if (study.speakers[turn] > 1) numbered.add(study.role(turn));
    for (let turn = from; turn < to; turn++) {
      const role = ROLES[study.role(turn)], topic = study.topics[turn];
      const speaker = (study.role(turn) === THIRD_PARTY ? "Third party" : capital(role)) + (numbered.has(study.role(turn)) ? ` ${study.speakers[turn]}` : "");
      if (study.isChange(turn)) {
        const followed = study.flags[turn] & FOLLOWED ? ", followed" : "";
        items.push(html("li", { class: `change ${role}` }, named(study.before[turn]), " → ", named(topic), followed));
      }
      const kinds = `${matches.has(turn) ? "match" : ""} ${study.hasContent(turn) ? "" : "aside"}`;
      const sureness = topic < study.other ? ` · ${Math.min(study.percents[turn], 99)}% sure` : "";
      items.push(html("li", { "data-turn": turn - first + 1, class: kinds },
        html("header", {}, html("i", {}, String(turn - first + 1)), html("b", { class: role }, speaker), html("span", {}, named(topic), sureness)),
        speech.length > 0 && html("p", { dir: "auto" }, speech[turn - first])));
    }
    if (!speech.length) items.unshift(html("li", { class: "unspoken" }, byId("no-text").dataset.short));
    if (from > first) items.unshift(further("Earlier turns", () => this.goTo(from - 1)));
    if (to < end) items.push(further("Later turns", () => this.goTo(to)));
    byId("transcript").replaceChildren(...items);
  }

  showTurn(scroll) {
    const { study, turn } = this, list = byId("transcript"), [first, end] = study.span(this.session);
    const find = () => list.querySelector(`[data-turn="${turn - first + 1}"]`);
    if (!find()) this.listTurns(turn);
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    find().ariaCurrent = "true";
    if (scroll) reveal(list, find(), 0.4);
    this.placeCursor();
    this.revealLane();
    Object.assign(byId("timeline"), {
      ariaValueMax: end - first,
      ariaValueNow: turn - first + 1,
      ariaValueText: `Turn ${turn - first + 1}, ${ROLES[study.role(turn)]}, ${study.names[study.topics[turn]]}`,
    });
    byId("previous-change").ariaDisabled = this.nextOf(study.changes[this.session], -1) === undefined;
    byId("next-change").ariaDisabled = this.nextOf(study.changes[this.session], 1) === undefined;
    if (this.search) this.describeSearch();
  }

  describeSearch() {
    const all = [...this.matches.values()].flat(), at = all.indexOf(this.turn);
    const place = at < 0 ? "" : ` This is number ${(at + 1).toLocaleString("en")}.`;
    const total = all.length ? `${counted(all.length, "turn")} in ${counted(this.matches.size, "session")}` : "none";
    byId("search-title").replaceChildren(html("b", {}, this.study.describe(this.search)), `: ${total}.${place}`);
  }
}

Study.read().then((study) => new Explorer(study));
