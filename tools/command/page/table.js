// A sortable table that builds only its first rows, since there may be many thousands. Where its columns do
// not fit, each row folds into its name with labelled figures under it, so nothing is cut off or scrolls away.

const COLLATOR = new Intl.Collator("en-GB", { numeric: true });
const MORE_ROWS = 100;

/**
 * @template T
 * @typedef {object} Column
 * @property {Child} title
 * @property {(item: T) => Child} cell
 * @property {(item: T) => number | string | null} [key] What it sorts by.
 * @property {string} [style] A class; "number" sorts the largest first.
 * @property {string} [hint]
 */

/**
 * @template T
 * @param {string} title @param {(item: T) => number | null} key
 * @param {(value: number) => string} format @param {string} [hint]
 * @returns {Column<T>}
 */
function numberColumn(title, key, format, hint) {
  /** @param {T} item */
  function cell(item) {
    const value = key(item);
    return value ? format(value) : element("span", "muted", value === null ? UNKNOWN : "0");
  }
  return { title, key, cell, hint, style: "number" };
}

/** @template T @param {string} title @param {(item: T) => string} key @returns {Column<T>} */
function nameColumn(title, key) {
  return { title, key, cell: (item) => named(key(item) || UNKNOWN) };
}

/** @template T @param {string} title @param {(item: T) => number} share @returns {Column<T>} */
function shareColumn(title, share) {
  /** @param {T} item */
  const cell = (item) => element("span", "share", meter(share(item), "running"), formatPercent(share(item)));
  return { title, key: share, cell, style: "number" };
}

/** @template T @param {string} title @param {(item: T) => string} key @returns {Column<T>} */
function proseColumn(title, key) {
  return { title, key, cell: (item) => element("bdi", {}, key(item)), style: "prose" };
}

/** The column, if any of the items has a value in it. @template T @param {T[]} items @param {Column<T>} column */
function ifAny(items, column) {
  return items.some((item) => column.key?.(item)) ? [column] : [];
}

/**
 * Null if there is nothing to list.
 * @template T @param {string} id @param {string} title @param {T[]} items @param {Column<T>[]} columns @param {string} [lead]
 */
function tableCard(id, title, items, columns, lead) {
  if (items.length === 0) return null;
  return card(id, title, lead ? element("p", "muted", lead) : null, new SortableTable(items, columns).node);
}

/** @template T */
class SortableTable {
  #body = element("tbody");
  #footer = element("p", "more");
  #sorted = { column: -1, descending: false };

  /** @param {T[]} items @param {Column<T>[]} columns @param {number} limit How many rows to show at first. */
  constructor(items, columns, limit = 10) {
    this.items = items;
    this.columns = columns;
    this.limit = limit;
    this.headers = columns.map(({ title, key, style = "", hint = "" }, index) =>
      element(
        "th",
        { scope: "col", class: style, title: hint },
        key ? button({}, () => this.sortBy(index), title) : title,
      ),
    );
    this.table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.#body);
    // It has no height, so folding the table does not resize it again.
    const ruler = element("div");
    this.node = element("div", {}, ruler, this.table, this.#footer);
    new ResizeObserver(() => this.#fit()).observe(ruler);
    this.show(items);
  }

  #fit() {
    const { table, node } = this;
    // Measuring may shorten the page for a moment.
    node.style.minHeight = `${node.offsetHeight}px`;
    table.classList.remove("folded");
    table.classList.toggle("folded", table.offsetWidth > node.clientWidth + 1);
    node.style.minHeight = "";
  }

  /** @param {number} column */
  sortBy(column) {
    const again = this.#sorted.column === column;
    const descending = again ? !this.#sorted.descending : this.columns[column].style === "number";
    this.#sorted = { column, descending };
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
    this.show(this.items);
  }

  /** @param {T[]} items */
  show(items) {
    const key = this.columns[this.#sorted.column]?.key;
    const sign = this.#sorted.descending ? -1 : 1;
    this.items = key ? [...items].sort((a, b) => compareKeys(key(a), key(b), sign)) : items;
    /** @param {T} item */
    const cells = (item) =>
      this.columns.map(({ title, cell, style = "" }) =>
        element("td", { class: style, "data-title": typeof title === "string" ? title : "" }, cell(item)),
      );
    const rows = this.items.slice(0, this.limit).map((item) => element("tr", {}, ...cells(item)));
    fill(this.#body, ...rows);
    if (this.node.isConnected) this.#fit();

    const more = () => {
      this.limit += MORE_ROWS;
      this.show(this.items);
      this.#footer.querySelector("button")?.focus({ preventScroll: true });
    };
    if (items.length === 0) fill(this.#footer, "Nothing matches.");
    else if (rows.length === items.length) fill(this.#footer);
    else
      fill(
        this.#footer,
        `${formatNumber(rows.length)} of ${formatNumber(items.length)}`,
        button("tool", more, "Show more"),
      );
  }
}

/** What is unknown comes last either way. @param {number | string | null} a @param {number | string | null} b @param {number} sign */
function compareKeys(a, b, sign) {
  if (a === null || b === null) return Number(a === null) - Number(b === null);
  return sign * (typeof a === "string" ? COLLATOR.compare(a, String(b)) : a - Number(b));
}
