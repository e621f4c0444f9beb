// The timeline: filters, one page of rows at a time, and each event's details.

const pageSize = 200;
const byId = (id) => document.getElementById(id);
const kinds = ["read", "write", "request", "reply", "error", "watch", "change", "fault", "process", "snapshot", "note"];
const userSteps = { exec: "runs", wait: "waits until", finish: "asks to" };

function kindOf(event) {
  if (event.call?.verb === "watch" || event.shown) return "watch";
  if (event.call) {
    if (!event.call.store) return "request";
    return event.call.commits || ["insert", "update", "delete"].includes(event.call.verb) ? "write" : "read";
  }
  if (event.return) return event.return.outcome === "ok" && !event.return.error && !event.return.lost ? "reply" : "error";
  return ["change", "fault", "process", "snapshot"].find((kind) => event[kind]) ?? "note";
}

function partsOf(recording, event) {
  const call = recording.callOf(event)?.call;
  if (call) return [call.client, call.server].filter(Boolean);
  if (event.fault) return recording.planOf(event).parts ?? [];
  return [event.process?.name ?? event.snapshot?.source ?? event.change?.store].filter(Boolean);
}

function describe(recording, event) {
  const call = recording.callOf(event)?.call;
  const what = call && `${call.verb} ${call.key || call.name || call.kind || ""}${call.subresource ? `/${call.subresource}` : ""}`;
  const atRevision = ({ revision }) => (revision ? ` at revision ${revision}` : "");
  const { return: result, shown, change, snapshot, fault, process, note, check, end } = event;
  if (call?.client === "user" && !call.store && call.input && Object.hasOwn(userSteps, call.verb)) {
    const step = `${userSteps[call.verb]} ${[call.input].flat().join(" ")}`;
    return `the user ${step}${result ? `: ${[result.outcome, result.error].filter(Boolean).join(", ")}` : ""}`;
  }
  if (event.call) return `${call.client} → ${call.server}: ${call.statement ?? what}`;
  if (result) {
    const outcome = [result.committed ? "committed" : result.outcome, result.error, result.lost && "the reply was lost"];
    return `${call.client} ← ${call.server}: ${what}: ${outcome.filter(Boolean).join(", ")}${atRevision(result)}`;
  }
  if (shown) {
    const items = (shown.records ?? []).slice(0, 3).map((record) => record.key + atRevision(record));
    return `${call.client} ← ${call.server}: ${shown.expired ? `${what} expired` : items.join(", ")}${shown.records?.length > 3 ? ", …" : ""}`;
  }
  if (change) return `${change.store}: ${change.key} ${change.deleted ? "deleted" : "written"}${atRevision(change)}`;
  if (snapshot) return `${snapshot.store} in ${snapshot.source}: ${count(snapshot.records?.length ?? 0, "item")}${atRevision(snapshot)}`;
  if (fault) return `${fault.phase}: ${recording.planOf(event).text ?? recording.planOf(event).kind}`;
  if (process) return `${process.name} ${process.state}${process.release ? ` (${process.release})` : ""}`;
  if (note) return `${note.kind}: ${note.text}`;
  if (check) return `requires ${check.invariant}`;
  return end ? `the end ${end.error ?? end.skipped ?? end.inconclusive ?? ""}` : `the start of ${event.header.scenario}`;
}

function details(recording, event) {
  const box = element("div", "");
  const began = recording.callOf(event);
  const ended = began && recording.returns.get(began.seq);
  const read = readOf(recording, event);
  if (began) box.append(element("p", "", "Call ", eventLink(began.seq), ...(ended ? [", reply ", eventLink(ended.seq)] : [", no reply"])));
  if (read) box.append(showRead(recording, read, recording.nextWrite(read.call.client, read.to)));
  for (const write of event.call?.writes ?? []) {
    box.append(element("p", "", `What it asks of ${write.key}, against what the store held:`),
      diff(recording.heldAt(event.call.store, write.key, event.seq), write));
  }
  if (event.change) box.append(diff(recording.heldAt(event.change.store, event.change.key, event.seq - 1), event.change));
  if (event.fault) box.append(element("p", "", `Permitted: ${recording.planOf(event).permit ?? "no guarantee is stated"}`));
  if (event.process?.log) box.append(element("pre", "", event.process.log));
  box.append(json("The event as recorded", event));
  return box;
}

class Timeline {
  matches = [];
  start = 0;

  constructor(recording) {
    this.recording = recording;
    const parts = new Set();
    for (const event of recording.events) partsOf(recording, event).forEach((part) => parts.add(part));
    for (const part of [...parts].sort()) byId("filter-part").append(new Option(part, part));
    for (const kind of kinds) byId("filter-kind").append(new Option(kind, kind));
    for (const id of ["filter-text", "filter-part", "filter-kind"]) byId(id).addEventListener("input", () => this.filter());
    byId("filters").addEventListener("submit", (submit) => submit.preventDefault());
    byId("earlier").addEventListener("click", () => this.show(this.start - pageSize));
    byId("later").addEventListener("click", () => this.show(this.start + pageSize));
    byId("go-to").addEventListener("change", ({ target }) => this.reveal(target.valueAsNumber));
    addEventListener("hashchange", () => this.follow(location.hash));
    // A link to the event that is already in the address changes no hash.
    addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && this.follow(location.hash));
    this.filter();
    this.follow(location.hash);
  }

  filter() {
    const { recording } = this;
    const text = byId("filter-text").value.trim();
    // Lines are JSON, so the text is sought as JSON would spell it.
    const pattern = text && new RegExp([text, JSON.stringify(text).slice(1, -1)]
      .map((form) => form.replace(/[^\w\s]/g, "\\$&")).join("|"), "i");
    const part = byId("filter-part").value;
    const kind = byId("filter-kind").value;
    const mentions = (event) => event !== undefined && pattern.test(recording.lines[event.seq]);
    this.matches = recording.events.filter((event) =>
      (!kind || kindOf(event) === kind) && (!part || partsOf(recording, event).includes(part)) &&
      (!pattern || mentions(event) || (!event.call && mentions(recording.callOf(event) ?? recording.events[event.fault?.plan]))));
    this.show(0);
  }

  show(start) {
    if (start < 0 || (start > 0 && start >= this.matches.length)) return;
    this.start = start;
    const page = this.matches.slice(start, start + pageSize);
    byId("events").replaceChildren(...page.map((event) => this.row(event)));
    byId("events").scrollTop = 0;
    byId("status").textContent = page.length === 0 ? "No event matches."
      : `${start + 1} to ${start + page.length} of ${count(this.matches.length, "event")}`;
  }

  row(event) {
    const kind = kindOf(event);
    const row = element("details", "event", element("summary", "",
      element("span", "quiet", `#${event.seq}`), element("span", "quiet", `${(event.at / 1e9).toFixed(3)} s`),
      element("span", "", kind), element("span", "", clip(describe(this.recording, event), 300))));
    row.id = `e${event.seq}`;
    row.dataset.kind = kind;
    row.addEventListener("toggle", () => row.append(details(this.recording, event)), { once: true });
    return row;
  }

  follow(hash) {
    if (/^#e\d+$/.test(hash)) this.reveal(Number(hash.slice(2)));
  }

  // reveal opens an event, and drops any filter that hides it.
  reveal(seq) {
    const event = this.recording.events[seq];
    if (!event) return;
    if (!this.matches.includes(event)) {
      byId("filters").reset();
      this.filter();
    }
    const index = this.matches.indexOf(event);
    this.show(index - (index % pageSize));
    const row = byId(`e${seq}`);
    row.open = true;
    row.scrollIntoView({ block: "center" });
    row.firstChild.focus({ preventScroll: true });
  }
}

try {
  const { events } = byId("timeline").dataset;
  const recording = await Recording.load(byId("history").textContent, Number(events));
  for (const diagram of document.querySelectorAll(".diagram")) fillDiagram(recording, diagram);
  new Timeline(recording);
  document.body.dataset.state = "ready";
} catch (error) {
  byId("status").textContent = `This browser could not read the history: ${error}`;
  document.body.dataset.state = "failed";
}
