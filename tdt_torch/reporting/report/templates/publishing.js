// Copying and saving tables, figures and the methods.

let toastTimer;
function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 2500);
}

// The newer clipboard interface is missing from pages that a plain file server delivers.
function copy(plain, rich) {
  const fill = (event) => {
    event.preventDefault();
    event.clipboardData.setData("text/plain", plain);
    if (rich) event.clipboardData.setData("text/html", `<meta charset="utf-8">${rich}`);
  };
  document.addEventListener("copy", fill);
  toast(document.execCommand("copy") ? "Copied" : "This browser did not allow copying");
  document.removeEventListener("copy", fill);
}

function save(name, type, text) {
  const address = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

const oneLine = (text) => text.replace(/\s+/g, " ").trim();

// A cell's words on one line, without its quoted turns.
function cellText(cell) {
  const parts = [...cell.childNodes].filter((node) => node.nodeName !== "BLOCKQUOTE");
  const text = oneLine(parts.map((node) => {
    if (node.nodeName !== "SMALL") return node.textContent;
    return node.textContent.startsWith("(") ? ` ${node.textContent}` : `, ${node.textContent}`;
  }).join(""));
  // A spreadsheet would run such text as a formula, or take a quotation mark for a cell's start.
  return /^[=+\-@"]/.test(text) ? `'${text}` : text;
}

Object.assign(actions, {
  // The copy has every row, and the three rules and no shading that journals ask for.
  copy(button) {
    const block = button.closest(".table"), rows = [...block.querySelectorAll("tr")];
    const RULE = "1px solid #000", table = html("table", { style: "border-collapse: collapse" });
    const lines = rows.map((row, at) => {
      const rules = `border-top: ${at < 2 ? RULE : 0}; border-bottom: ${at === rows.length - 1 ? RULE : 0}`;
      const cells = [...row.cells].map((cell) => {
        const style = `${rules}; padding: 2px 8px; text-align: ${cell.matches(".number") ? "right" : "left"}`;
        return html(at ? "td" : "th", { style }, cellText(cell));
      });
      table.append(html("tr", {}, ...cells));
      return cells.map((cell) => cell.textContent).join("\t");
    });
    const [title, note] = [".heading p", ".note"].map((part) => {
      const text = block.querySelector(part)?.textContent;
      return text ? html("p", {}, oneLine(text)).outerHTML : "";
    });
    copy(lines.join("\n"), title + table.outerHTML + note);
  },
  csv(button) {
    const { name, csv } = button.closest(".table").dataset;
    // The byte order mark tells Excel that the file is UTF-8.
    save(`${name}.csv`, "text/csv", `\ufeff${csv}`);
  },
  svg(button) {
    const figure = button.closest("figure"), drawing = figure.querySelector("svg").cloneNode(true);
    for (const extra of drawing.querySelectorAll("a > title, .on-screen")) extra.remove();
    for (const link of drawing.querySelectorAll("a")) link.replaceWith(...link.childNodes);
    save(`${figure.dataset.name}.svg`, "image/svg+xml", new XMLSerializer().serializeToString(drawing));
  },
  caption(button) {
    copy(oneLine(button.closest("figcaption").querySelector("p").textContent));
  },
  passage(button) {
    const parts = [...button.closest(".passage").querySelector(".prose").children];
    const clean = parts.map((part) => html(part.tagName, {}, oneLine(part.textContent)));
    copy(clean.map((part) => part.textContent).join("\n\n"), clean.map((part) => part.outerHTML).join(""));
  },
});

