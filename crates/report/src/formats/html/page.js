// Sorts, filters and opens the rows that the page came with. It builds no markup from text.

const PAGE_SIZE = 100;

/**
 * @param {string} selector
 * @returns {HTMLElement}
 */
function one(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * @param {string} selector
 * @returns {HTMLButtonElement[]}
 */
function buttons(selector) {
  return /** @type {HTMLButtonElement[]} */ ([...document.querySelectorAll(selector)]);
}

const body = /** @type {HTMLTableSectionElement} */ (one("#rows"));
const search = /** @type {HTMLInputElement} */ (one("#search"));
const sorters = buttons("[data-sort]");
const filters = buttons("[data-filter]");
const collator = new Intl.Collator(undefined, { numeric: true });

const projects = [...body.rows].map((row) => {
  const cells = [...row.cells];
  const texts = cells.map((cell) => cell.textContent ?? "");
  return {
    row,
    keys: cells.map((cell, index) => cell.dataset.key ?? texts[index]),
    text: texts.join("\n").toLowerCase(),
    details: /** @type {Node | null} */ (null),
  };
});
// Rows that are equal in another column stay in this order.
projects.sort((a, b) => collator.compare(a.keys[0], b.keys[0]));

// The view lives in the address, so that it can be reloaded and sent to a colleague.
let view = new URLSearchParams(location.hash.slice(1));
let limit = PAGE_SIZE;

/**
 * @param {(typeof projects)[number]} project
 * @returns {boolean}
 */
function matches({ row, text }) {
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/);
  const passes = (/** @type {string} */ name) =>
    !view.has(name) || row.dataset[name]?.split(" ").includes(view.get(name) ?? "") === true;
  return passes("status") && passes("cause") && words.every((word) => text.includes(word));
}

/** @returns {void} */
function render() {
  const column = Math.max(
    0,
    sorters.findIndex((sorter) => sorter.dataset.sort === view.get("sort")),
  );
  const direction = view.has("down") ? -1 : 1;
  const found = projects.filter(matches);
  found.sort((a, b) => direction * collator.compare(a.keys[column], b.keys[column]));
  const shown = found.slice(0, limit);
  body.replaceChildren(...shown.flatMap(({ row, details }) => (details ? [row, details] : [row])));

  sorters.forEach((sorter, index) => {
    const order = direction < 0 ? "descending" : "ascending";
    sorter.parentElement?.setAttribute("aria-sort", index === column ? order : "none");
  });
  for (const filter of filters) {
    filter.ariaPressed = String(view.get(filter.dataset.filter ?? "") === filter.value);
  }
  const chosen = filters.find((filter) => filter.ariaPressed === "true");
  one("#chosen").textContent = chosen?.querySelector(".label")?.textContent ?? "";
  search.value = view.get("search") ?? "";
  one("#matches").textContent = `${found.length} of ${projects.length}`;
  one("#clear").hidden = !["status", "cause", "search"].some((name) => view.has(name));
  one("#more").hidden = found.length <= limit;
  one("#more").textContent = `Show more (${found.length - shown.length} left)`;
}

/**
 * @param {Record<string, string>} changes An empty value removes the setting.
 * @returns {void}
 */
function change(changes) {
  for (const [name, value] of Object.entries(changes)) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  history.replaceState(null, "", `#${view}`);
  limit = PAGE_SIZE;
  render();
}

/**
 * @param {(typeof projects)[number]} project
 * @returns {void}
 */
function toggle(project) {
  const { row, details } = project;
  const template = row.querySelector("template")?.content.firstElementChild;
  if (details) body.removeChild(details);
  project.details = details || !template ? null : document.importNode(template, true);
  if (project.details) row.after(project.details);
  row.querySelector("button")?.setAttribute("aria-expanded", String(!details));
}

for (const project of projects) {
  project.row.addEventListener("click", () => {
    // A click that ends a selection is meant to copy text.
    if (getSelection()?.isCollapsed !== false) toggle(project);
  });
}
for (const filter of filters) {
  filter.addEventListener("click", () => {
    const value = filter.ariaPressed === "true" ? "" : filter.value;
    change({ status: "", cause: "", [filter.dataset.filter ?? ""]: value });
    if (value) one("#projects").scrollIntoView({ block: "nearest" });
  });
}
for (const sorter of sorters) {
  sorter.addEventListener("click", () => {
    const order = sorter.parentElement?.getAttribute("aria-sort");
    const startsUp = sorter === sorters[0];
    const down = order === "none" ? !startsUp : order === "ascending";
    change({ sort: sorter.dataset.sort ?? "", down: down ? "1" : "" });
  });
}
search.addEventListener("input", () => change({ search: search.value }));
one("#clear").addEventListener("click", () => change({ status: "", cause: "", search: "" }));
one("#more").addEventListener("click", () => {
  limit += 4 * PAGE_SIZE;
  render();
});
addEventListener("hashchange", () => {
  view = new URLSearchParams(location.hash.slice(1));
  render();
});
render();
body.classList.add("paged");
