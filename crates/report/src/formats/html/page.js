// Sorts, filters and opens the rows that the page came with. It builds no markup from text.

const PAGE_SIZE = 100;
/** Each is a setting of the address, and a list of names in every row's data. */
const FILTERS = ["status", "blocker", "rule"];
const SETTINGS = new Set([...FILTERS, "search", "sort", "down", "rows", "open"]);
/** The state of a step of the history whose scroll position the browser restores by itself. */
const VISITED = "visited";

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
const chips = buttons("[data-chosen]");
const collator = new Intl.Collator(undefined, { numeric: true });

const projects = [...body.rows].map((row) => {
  const cells = [...row.cells];
  const texts = cells.map((cell) => cell.textContent ?? "");
  return {
    row,
    path: row.dataset.path ?? "",
    keys: cells.map((cell, index) => cell.dataset.key ?? texts[index]),
    text: [...texts, row.dataset.terms].join("\n").toLowerCase(),
    details: /** @type {Element | null} */ (null),
  };
});
// Rows that are equal in another column stay in this order.
projects.sort((a, b) => collator.compare(a.path, b.path));

/** @typedef {(typeof projects)[number]} Project */

/**
 * The view lives in the address, so that it can be reloaded and sent to a colleague.
 * @returns {URLSearchParams}
 */
function viewInAddress() {
  const settings = [...new URLSearchParams(location.hash.slice(1))];
  return new URLSearchParams(settings.filter(([name, value]) => SETTINGS.has(name) && value));
}

let view = viewInAddress();
// All keystrokes of one search are one step of the history.
let isTyping = false;

/** @returns {Project[]} */
function matching() {
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/);
  const chosen = FILTERS.filter((name) => view.has(name));
  return projects.filter(
    ({ row, text }) =>
      chosen.every((name) => row.dataset[name]?.split(" ").includes(view.get(name) ?? "")) &&
      words.every((word) => text.includes(word)),
  );
}

/** @returns {number} */
function rowLimit() {
  return Math.max(PAGE_SIZE, Number(view.get("rows")) || 0);
}

/**
 * @param {Project} project
 * @param {boolean} isOpen
 * @returns {Element[]}
 */
function rowsOf(project, isOpen) {
  project.row.querySelector("button")?.setAttribute("aria-expanded", String(isOpen));
  const template = project.row.querySelector("template")?.content.firstElementChild;
  if (!isOpen || !template) return [project.row];
  project.details ??= document.importNode(template, true);
  return [project.row, project.details];
}

/**
 * Leaves alone the rows that are in place, which so keep the focus and the selection.
 * @param {Element[]} rows
 * @returns {void}
 */
function arrange(rows) {
  const wanted = new Set(rows);
  for (const row of [...body.children].filter((child) => !wanted.has(child))) row.remove();
  let next = body.firstElementChild;
  for (const row of rows) {
    if (row === next) next = row.nextElementSibling;
    else body.insertBefore(row, next);
  }
}

/** @returns {void} */
function renderFilters() {
  for (const filter of filters) {
    filter.ariaPressed = String(view.get(filter.dataset.filter ?? "") === filter.value);
  }
  for (const chip of chips) {
    const name = chip.dataset.chosen ?? "";
    const chosen = filters.find((it) => it.dataset.filter === name && it.ariaPressed === "true");
    chip.hidden = !view.has(name);
    // An address may name what this report no longer has.
    chip.textContent = chosen?.querySelector(".label")?.textContent ?? view.get(name);
  }
  search.value = view.get("search") ?? "";
  one("#clear").hidden = ![...FILTERS, "search"].some((name) => view.has(name));
}

/** @returns {void} */
function render() {
  const column = Math.max(
    0,
    sorters.findIndex((sorter) => sorter.dataset.sort === view.get("sort")),
  );
  const direction = view.has("down") ? -1 : 1;
  const found = matching();
  found.sort((a, b) => direction * collator.compare(a.keys[column], b.keys[column]));
  const open = new Set(view.getAll("open"));
  const limit = rowLimit();
  const shown = found.filter(({ path }, index) => index < limit || open.has(path));
  arrange(shown.flatMap((project) => rowsOf(project, open.has(project.path))));

  sorters.forEach((sorter, index) => {
    const order = direction < 0 ? "descending" : "ascending";
    sorter.parentElement?.setAttribute("aria-sort", index === column ? order : "none");
  });
  renderFilters();
  one("#matches").textContent = `${found.length} of ${projects.length}`;
  one("#none").hidden = found.length > 0;
  one("#more").hidden = found.length === shown.length;
  one("#more").textContent = `Show more (${found.length - shown.length} left)`;
}

/**
 * Shows the view, and puts it in the address.
 * @param {"pushState" | "replaceState"} step Whether Back returns to the view before.
 * @returns {void}
 */
function commit(step) {
  isTyping = false;
  history[step](VISITED, "", `#${view}`.replaceAll("%2F", "/"));
  render();
}

/**
 * Filters or sorts anew. That closes the projects which no longer match.
 * @param {Record<string, string>} changes An empty value removes the setting.
 * @param {Parameters<typeof commit>[0]} step
 * @returns {void}
 */
function change(changes, step = "pushState") {
  for (const [name, value] of Object.entries({ ...changes, rows: "" })) {
    if (value) view.set(name, value);
    else view.delete(name);
  }
  const paths = new Set(matching().map(({ path }) => path));
  setOpen(view.getAll("open").filter((path) => paths.has(path)));
  commit(step);
}

/**
 * @param {string[]} paths
 * @returns {void}
 */
function setOpen(paths) {
  view.delete("open");
  for (const path of paths) view.append("open", path);
}

/**
 * @param {Project} project
 * @returns {void}
 */
function toggle({ path }) {
  const open = view.getAll("open");
  setOpen(open.includes(path) ? open.filter((other) => other !== path) : [...open, path]);
  commit("pushState");
}

/**
 * @param {Element} button
 * @returns {Promise<void>}
 */
async function copy(button) {
  const details = /** @type {HTMLDetailsElement} */ (button.nextElementSibling);
  const text = /** @type {HTMLElement} */ (details.querySelector("pre"));
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(text.textContent ?? "");
  } catch {
    // A page that is served over plain HTTP or in a frame may have no clipboard.
    details.open = true;
    getSelection()?.selectAllChildren(text);
    isCopied = document.execCommand("copy");
  }
  button.textContent = isCopied ? "Copied" : "Selected for you to copy";
  setTimeout(() => (button.textContent = "Copy"), 3000);
}

/**
 * Brings into sight what a new address has chosen and opened.
 * @returns {void}
 */
function arrive() {
  history.replaceState(VISITED, "");
  for (const chosen of buttons("details [aria-pressed=true]")) {
    chosen.closest("details")?.setAttribute("open", "");
  }
  const last = view.getAll("open").at(-1);
  projects.find(({ path }) => path === last)?.row.scrollIntoView();
}

for (const project of projects) {
  project.row.addEventListener("click", ({ target }) => {
    // Beside the name, a click that ends a selection in this row is meant to copy text.
    const selection = getSelection();
    const hasSelected = selection?.isCollapsed === false && selection.containsNode(project.row, true);
    if (!hasSelected || /** @type {Element} */ (target).closest("button")) toggle(project);
  });
}
body.addEventListener("click", ({ target }) => {
  if (target instanceof Element && target.matches(".copy")) void copy(target);
});
for (const filter of filters) {
  filter.addEventListener("click", ({ detail: clicks }) => {
    const value = filter.ariaPressed === "true" ? "" : filter.value;
    change({ [filter.dataset.filter ?? ""]: value });
    // After a key, that would move the focus out of sight.
    if (value && clicks > 0) one(".toolbar").scrollIntoView({ block: "nearest" });
  });
}
for (const button of [...chips, one("#clear")]) {
  button.addEventListener("click", () => {
    const names = button.dataset.chosen ? [button.dataset.chosen] : [...FILTERS, "search"];
    change(Object.fromEntries(names.map((name) => [name, ""])));
    // The button is hidden now.
    one(".toolbar h2").focus();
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
search.addEventListener("input", () => {
  change({ search: search.value }, isTyping ? "replaceState" : "pushState");
  isTyping = true;
});
one("#more").addEventListener("click", () => {
  const known = new Set(body.children);
  view.set("rows", String(rowLimit() + 4 * PAGE_SIZE));
  commit("replaceState");
  // The button is now far below, or hidden.
  [...body.children]
    .find((row) => !known.has(row))
    ?.querySelector("button")
    ?.focus();
});
addEventListener("popstate", ({ state }) => {
  view = viewInAddress();
  isTyping = false;
  render();
  if (!state) arrive();
});

render();
body.classList.add("paged");
if (!history.state) arrive();
