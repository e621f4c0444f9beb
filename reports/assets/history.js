// The page's history: unpacking it, and finding things in it.

// Numbers too large for a double, such as etcd's member ids, keep their digits.
function parseEvent(line) {
  if (!JSON.rawJSON || !/\d{16}/.test(line)) return JSON.parse(line);
  return JSON.parse(line, (_, value, { source }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value);
}

async function* unpackLines(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  const reader = new Blob([bytes]).stream()
    .pipeThrough(new DecompressionStream("gzip")).pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = chunk.value.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop();
    yield lines;
  }
  yield [rest];
}

class Recording {
  events = [];
  lines = [];
  returns = new Map(); // a call's position -> its return's event
  stores = new Map(); // store -> key -> its changes' events, in order
  writers = new Map(); // "store revision" -> the client that committed it

  // load reads as many events as the report's writer did, so a last line that a
  // crash cut off is left out here too.
  static async load(base64, length) {
    const recording = new Recording();
    for await (const lines of unpackLines(base64)) {
      for (const line of lines) {
        if (recording.events.length < length && line.trim()) recording.add(line.trim());
      }
    }
    return recording;
  }

  add(line) {
    const event = parseEvent(line);
    this.events.push(event);
    this.lines.push(line);
    if (event.return) this.returns.set(event.return.call, event);
    if (event.return?.committed && event.return.revision) {
      const { store, client } = this.callOf(event).call;
      this.writers.set(`${store} ${event.return.revision}`, client);
    }
    if (!event.change) return;
    const { store, key } = event.change;
    if (!this.stores.has(store)) this.stores.set(store, new Map());
    const keys = this.stores.get(store);
    if (!keys.has(key)) keys.set(key, []);
    keys.get(key).push(event);
  }

  // callOf returns the event of the call that an event belongs to, if any.
  callOf(event) {
    return event.call ? event : this.events[(event.return ?? event.shown)?.call];
  }

  planOf(event) {
    return event.fault.phase === "planned" ? event.fault : this.events[event.fault.plan].fault;
  }

  changesOf(store, key) {
    return this.stores.get(store)?.get(key) ?? [];
  }

  keysOf(call) {
    const key = call.key ?? "";
    const keys = this.stores.get(call.store) ?? new Map();
    return call.prefix ? [...keys.keys()].filter((k) => k.startsWith(key)) : [key].filter(Boolean);
  }

  // heldAt returns a key's record as of a position, or undefined. The observer
  // may hear of a write after a client did, so any change up to the given
  // revision counts too.
  heldAt(store, key, seq, revision = 0) {
    return this.changesOf(store, key)
      .findLast((e) => e.seq <= seq || (e.change.revision > 0 && e.change.revision <= revision))?.change;
  }

  // lastByOthers returns the key's last record, up to a position, that is not
  // the client's own work.
  lastByOthers({ store, client }, key, seq) {
    return this.changesOf(store, key)
      .findLast((e) => e.seq <= seq && this.writers.get(`${store} ${e.change.revision}`) !== client)?.change;
  }

  // nextWrite returns the position at which the client's next write ended.
  nextWrite(client, after) {
    for (let seq = after + 1; seq < this.events.length; seq++) {
      const call = this.events[seq].call;
      if (call?.commits && call.client === client) return this.returns.get(seq)?.seq ?? seq;
    }
    return undefined;
  }
}

