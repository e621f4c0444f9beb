// Showing values and their differences. Text from a history only ever enters
// the page as a text node, through element().

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child !== undefined && child !== ""));
  return node;
}

function eventLink(seq) {
  const link = element("a", "", `#${seq}`);
  link.href = `#e${seq}`;
  return link;
}

function table(headings, rows) {
  const head = element("tr", "", ...headings.map((heading) => element("th", "", ...[heading].flat())));
  return element("table", "versions", element("thead", "", head), element("tbody", "", ...rows));
}

const clip = (text, limit) => (text.length > limit ? `${text.slice(0, limit)}…` : text);
const count = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;
const exists = (record) => record !== undefined && !record.deleted;
const bookkeeping = /^(apiVersion|kind|metadata\.(resourceVersion|generation|managedFields|uid|creationTimestamp|name|namespace))\b/;

// fields maps the path of each leaf of a record's value to its JSON.
function fields(record) {
  const leaves = new Map();
  const walk = (value, path) => {
    const branches = value !== null && typeof value === "object" && !JSON.isRawJSON?.(value) ? Object.entries(value) : [];
    const flat = Array.isArray(value) && value.every((item) => typeof item !== "object");
    if (flat || branches.length === 0) leaves.set(path, JSON.stringify(value));
    else if (Array.isArray(value)) value.forEach((item, i) => walk(item, `${path}[${i}]`));
    else for (const [name, child] of branches) walk(child, path ? `${path}.${name}` : name);
  };
  if (exists(record) && record.value !== undefined) walk(record.value, "");
  return leaves;
}

function differingPaths(versions) {
  const paths = new Set(versions.flatMap((version) => [...version.keys()]));
  return [...paths].filter((path) => versions.some((version) => version.get(path) !== versions[0].get(path)));
}

// diff shows the fields in which two records differ.
function diff(before, after) {
  const versions = [fields(before), fields(after)];
  const paths = differingPaths(versions);
  if (paths.length === 0) return element("p", "quiet", "No field differs.");
  const side = (tag, sign, text) => element("td", "", text === undefined ? "" : element(tag, "", element("code", "", `${sign} ${text}`)));
  return table(["Field", "Before", "After"], paths.map((path) => element("tr", "",
    element("td", "", element("code", "", path || "value")),
    side("del", "−", versions[0].get(path)), side("ins", "+", versions[1].get(path)))));
}

// versionCells shows several versions of one item side by side, by the few
// fields that tell them apart. Fields whose value is among the words come first.
function versionCells(records, limit, words) {
  const versions = records.map(fields);
  const present = versions.filter((_, i) => exists(records[i]));
  let paths = differingPaths(present).filter((path) => !bookkeeping.test(path));
  if (paths.length === 0 && present.length > 0) paths = [...present[0].keys()].filter((path) => !bookkeeping.test(path));
  const quoted = paths.filter((path) => present.some((version) => words?.has(version.get(path)?.replaceAll('"', ""))));
  paths = [...new Set([...quoted, ...paths])];
  if (quoted.length > 0) limit = Math.min(limit, quoted.length);
  return records.map((record, i) => {
    if (!exists(record)) return element("td", "", element("em", "", record ? `deleted at revision ${record.revision}` : "absent"));
    const lines = paths.slice(0, limit).map((path) =>
      element("code", "", `${path ? `${path}: ` : ""}${clip(versions[i].get(path) ?? "unset", words ? 70 : 300)}`));
    return element("td", "", `revision ${record.revision ?? "unknown"}`, ...lines, paths.length > limit && quoted.length === 0 ? "…" : "");
  });
}

function json(title, value) {
  return element("details", "", element("summary", "", title), element("pre", "", JSON.stringify(value, null, 2)));
}

