// Searches and filters the report. Each table row, list item and change in a diff is shown or hidden as a whole.
const form = document.querySelector("form");

// A line such as "In `prod`:" belongs to the block below it.
function leadOf(block) {
  const lead = block.previousElementSibling;
  return block.tagName === "PRE" && lead?.tagName === "P" ? lead : null;
}

const items = [...document.querySelectorAll("main tbody tr, main > ul > li, details > ul > li, [data-action]")].map(
  (element) => ({
    element,
    text: `${leadOf(element.parentElement)?.textContent ?? ""} ${element.textContent}`.toLowerCase(),
    action: element.dataset.action,
  }),
);
const containers = [...document.querySelectorAll("main table, main pre, main > ul, details > ul, main details")];
const wasOpen = new Set(document.querySelectorAll("details[open]"));

for (const action of new Set(items.map((item) => item.action).filter(Boolean))) {
  form.elements.kind.add(new Option(`Only: ${action}`, action));
}

function update() {
  const words = form.elements.words.value.toLowerCase().split(/\s+/).filter(Boolean);
  const kind = form.elements.kind.value;
  const isFiltered = words.length > 0 || kind !== "";
  const withMatch = new Set();
  let matches = 0;
  for (const { element, text, action } of items) {
    element.hidden = !words.every((word) => text.includes(word)) || (kind !== "" && action !== kind);
    if (element.hidden) continue;
    matches += 1;
    for (let parent = element; parent && !withMatch.has(parent); parent = parent.parentElement) withMatch.add(parent);
  }
  for (const container of containers) {
    container.hidden = isFiltered && !withMatch.has(container);
    if (container.tagName === "DETAILS") container.open = isFiltered || wasOpen.has(container);
    const lead = leadOf(container);
    if (lead) lead.hidden = container.hidden;
  }
  document.querySelectorAll("figure").forEach((figure) => (figure.hidden = isFiltered));
  form.elements.count.value = isFiltered ? `${matches} of ${items.length} entries match. The others are hidden.` : "";
}

form.addEventListener("input", update);
form.addEventListener("submit", (event) => event.preventDefault());
form.hidden = items.length === 0;
