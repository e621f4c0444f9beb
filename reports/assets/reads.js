// What a client saw, beside what the store held.

// readOf describes the read that an event is a part of, or returns undefined.
function readOf(recording, event) {
  const began = recording.callOf(event);
  const call = began?.call;
  if (!call?.store) return undefined;
  if (event.shown) {
    const records = event.shown.records ?? [];
    return { call, records, keys: [], from: event.seq, to: event.seq, revision: 0 };
  }
  const ended = recording.returns.get(began.seq);
  if (!ended || call.commits || call.verb === "watch") return undefined;
  const result = ended.return;
  const notFound = /not ?found|\b404\b/i.test(result.error ?? "");
  const isRead = call.store === "postgres" ? call.verb === "select" : ["get", "list", "txn"].includes(call.verb);
  if (!isRead || (result.outcome !== "ok" && !notFound)) return undefined;
  return {
    call, result, records: result.records ?? [], keys: recording.keysOf(call),
    from: began.seq, to: ended.seq, revision: result.revision ?? 0,
  };
}

// compareRead sets each key of a read beside the store's record at the reply,
// and beside what others had written by the position until. An item is stale
// if the store had a newer one before the read began, and overtaken if it got
// one after that.
function compareRead(recording, read, until) {
  const { store } = read.call;
  const seen = new Map(read.records.map((record) => [record.key, record]));
  const items = [];
  for (const key of new Set([...seen.keys(), ...read.keys])) {
    const saw = seen.get(key);
    const known = Math.max(read.revision, saw?.revision ?? 0);
    const held = recording.heldAt(store, key, read.to, known);
    const others = recording.lastByOthers(read.call, key, until ?? 0);
    const later = others?.revision > (held?.revision ?? 0) ? others : held;
    if (![saw, held, later].some(exists) && !saw) continue;
    const newer = (record) => record !== undefined && record.revision > known && (exists(record) || exists(saw));
    let state = "current";
    if (recording.changesOf(store, key).length === 0) state = "not observed";
    else if (newer(recording.heldAt(store, key, read.from))) state = "stale";
    else if (newer(later)) state = "overtaken";
    else if (!saw && exists(held)) state = "not selected";
    items.push({ key, saw, held, later, state });
  }
  const order = ["stale", "overtaken", "current", "not selected", "not observed"];
  return items.sort((a, b) => order.indexOf(a.state) - order.indexOf(b.state));
}

function finding(items) {
  const having = (state) => items.filter((item) => item.state === state).length;
  if (having("stale")) return `Stale: the store had already changed ${count(having("stale"), "item")} that this read shows as before.`;
  if (having("overtaken")) return `Overtaken: the read was current, and then the store changed ${count(having("overtaken"), "item")}.`;
  if (items.length > 0 && having("not observed") === items.length) return "No observer followed these items.";
  return items.length > 0 ? "Current: the client saw what the store held." : "The client saw nothing, and the store held nothing there.";
}

// showRead draws the comparison. A brief one keeps to the items that differ,
// and first to those that the evidence names.
function showRead(recording, read, until, brief) {
  if (read.call.store === "postgres") return showQuery(recording, read, brief);
  let items = compareRead(recording, read, until);
  const box = element("div", "read", element("p", "finding", finding(items)));
  if (brief) {
    const named = items.filter((item) => brief.keys.has(item.key) && item.state !== "not observed");
    const are = (state) => (item) => item.state === state;
    items = [named.filter(are("stale")), items.filter(are("stale")), named.filter(are("overtaken")), items.filter(are("overtaken")), named]
      .find((some) => some.length > 0) ?? [];
  }
  const shown = items.slice(0, brief ? 1 : 100);
  if (shown.length === 0) return box;
  const withLater = shown.some((item) => item.later !== item.held);
  const rows = shown.map((item) => {
    const cells = versionCells([item.saw, item.held, ...(withLater ? [item.later] : [])], brief ? 3 : 12, brief?.words);
    if (item.state === "stale") cells[0].className = "stale";
    if (item.state === "not observed") cells.slice(1).forEach((cell) => cell.replaceChildren("unknown"));
    return element("tr", "", element("td", "", element("code", "", item.key), element("strong", "", item.state)), ...cells);
  });
  const laterHeading = brief ? "By the break" : ["By its next write, ", eventLink(until)];
  box.append(table(["Item", `${read.call.client} saw`, "The store held then", ...(withLater ? [laterHeading] : [])], rows));
  if (!brief && items.length > shown.length) box.append(element("p", "finding quiet", `and ${items.length - shown.length} more`));
  return box;
}

// A query's rows have no keys, so they stand beside the whole table.
function showQuery(recording, read, brief) {
  const held = read.keys.map((key) => recording.heldAt("postgres", key, read.to)).filter(exists).map((record) => record.value);
  const limit = brief ? 2 : 100;
  const cell = (rows) => element("td", "", count(rows.length, "row"),
    ...rows.slice(-limit).map((row) => element("code", "", clip(JSON.stringify(row), brief ? 160 : 2000))),
    rows.length > limit ? `and ${rows.length - limit} before` : "");
  const row = element("tr", "", cell(read.result.output?.rows ?? []), cell(held));
  return element("div", "read", table([`${read.call.client} saw`, "The whole table held then"], [row]));
}

// fillDiagram adds the comparison to each read in the evidence.
function fillDiagram(recording, diagram) {
  const broke = Number(diagram.dataset.break);
  const keys = new Set();
  const words = new Set(diagram.dataset.summary.match(/\w([\w.-]*\w)?/g));
  for (const link of diagram.querySelectorAll(".evidence .when a")) {
    const event = recording.events[Number(link.hash.slice(2))];
    const call = recording.callOf(event)?.call;
    for (const item of [event.change, call, ...(call?.writes ?? [])]) keys.add(item?.key);
  }
  for (const place of diagram.querySelectorAll("[data-read]")) {
    const read = readOf(recording, recording.events[place.dataset.read]);
    if (read) place.append(showRead(recording, read, broke, { keys, words }));
  }
}

