// The page's frame: the menu, what folds away, and the keyboard in figures.

const byId = (id) => document.getElementById(id);

// Every text goes in through `append`, so no label or speech is ever read as markup.
function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child !== undefined && child !== false));
  return node;
}
const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A button's `data-action` names one of these.
const actions = {
  unfold(button) {
    const folded = button.closest(".table").querySelector("tbody + tbody").toggleAttribute("data-folded");
    button.ariaExpanded = !folded;
    [button.textContent, button.dataset.other] = [button.dataset.other, button.textContent];
    if (folded) button.scrollIntoView({ block: "nearest" });
  },
  tab(chosen) {
    for (const button of chosen.parentElement.children) {
      button.ariaPressed = button === chosen;
      byId(button.getAttribute("aria-controls")).toggleAttribute("data-folded", button !== chosen);
    }
  },
};

document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) actions[button.dataset.action](button);
  // A link to a matrix on another tab opens that tab first.
  const address = event.target.closest(".contents a")?.hash;
  const panel = address && byId(address.slice(1)).closest("[data-folded]");
  if (panel) actions.tab(document.querySelector(`[aria-controls="${panel.id}"]`));
  if (address) byId(address.slice(1)).closest("details")?.setAttribute("open", "");
});

function markSection() {
  const links = [...document.querySelectorAll("nav a")];
  const isAbove = (link) => byId(link.hash.slice(1)).getBoundingClientRect().top < innerHeight / 3;
  const current = links.findLast(isAbove) ?? links[0];
  if (current.ariaCurrent) return;
  for (const link of links) link.ariaCurrent = link === current ? "true" : null;
  current.parentElement.scrollLeft = current.offsetLeft - innerWidth / 3;
}
addEventListener("scroll", markSection, { passive: true });
markSection();

// On a phone each cell shows its own heading. The width is that of page.css.
const narrow = matchMedia("(max-width: 44rem)");
function nameCells() {
  for (const table of narrow.matches ? document.querySelectorAll("table") : []) {
    const headings = [...table.rows[0].cells].map((cell) => cell.firstChild.textContent);
    for (const row of table.querySelectorAll("tbody tr")) {
      headings.forEach((heading, at) => row.cells[at].setAttribute("data-heading", heading));
    }
  }
}
narrow.addEventListener("change", nameCells);
nameCells();

// Phones and trackpads hide their scroll bars, so what is wider than its frame says so.
const frameSizes = new ResizeObserver((entries) => requestAnimationFrame(() => {
  const wider = entries.map(({ target }) => target.scrollWidth > target.clientWidth + 24);
  entries.forEach(({ target }, at) => target.classList.toggle("wider", wider[at]));
}));
for (const frame of document.querySelectorAll(".scroll")) frameSizes.observe(frame);

// A figure can have a thousand links, so Tab stops at one and the arrow keys reach the others.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function nearestLink(from, [across, down]) {
  const middle = (link) => {
    const box = link.getBBox();
    return [box.x + box.width / 2, box.y + box.height / 2];
  };
  const [x, y] = middle(from);
  let nearest, least = Infinity;
  for (const link of from.ownerSVGElement.querySelectorAll("a")) {
    const [linkX, linkY] = middle(link);
    const ahead = (linkX - x) * across + (linkY - y) * down;
    const aside = Math.abs((linkX - x) * down + (linkY - y) * across);
    // Left and right keep to their row. Up and down go to the next row that has a link.
    const distance = across ? ahead : 1000 * Math.round(ahead / 8) + aside;
    if (ahead > 4 && (down || aside < 4) && distance < least) [nearest, least] = [link, distance];
  }
  return nearest;
}

for (const figure of document.querySelectorAll("figure svg")) {
  figure.querySelectorAll("a").forEach((link, at) => link.setAttribute("tabindex", at ? -1 : 0));
  figure.parentElement.addEventListener("keydown", (event) => {
    const from = event.target.closest("a");
    if (!from || !ARROWS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = nearestLink(from, ARROWS[event.key]);
    if (!next) return;
    from.setAttribute("tabindex", -1);
    next.setAttribute("tabindex", 0);
    next.focus();
  });
}

