// Checks a schedule from its rows and the topology alone. It must import nothing from src/.

/**
 * The faults of a schedule, in words; none if it is sound.
 * `rows` are {start_slot, slots, src, dst, bytes, path} and `messages` are {src, dst, bytes}, all with node names.
 * A path lists every node from `src` to `dst`.
 */
export function checkSchedule({ nodes, links }, rows, messages, unitBytes) {
  const faults = [];
  const switches = new Set(nodes.filter((node) => node.isSwitch).map((node) => node.name));
  const directions = new Map();
  for (const { a, b } of links) {
    for (const name of [`${nodes[a].name} > ${nodes[b].name}`, `${nodes[b].name} > ${nodes[a].name}`]) {
      if (!directions.has(name)) directions.set(name, { cables: 0, changes: [] });
      directions.get(name).cables++;
    }
  }

  const owed = new Map();
  const owe = (src, dst, bytes) => owed.set(`${src} to ${dst}`, (owed.get(`${src} to ${dst}`) ?? 0) + bytes);
  for (const { src, dst, bytes } of messages) owe(src, dst, bytes);
  rows.forEach(({ start_slot: start, slots, src, dst, bytes, path }, index) => {
    const fault = (text) => faults.push(`row ${index}: ${text}`);
    if (![start, slots, start + slots].every(Number.isSafeInteger) || start < 0 || slots < 1) fault("bad slots");
    if (!(bytes > (slots - 1) * unitBytes && bytes <= slots * unitBytes)) fault("its bytes do not fit its slots");
    if (path[0] !== src || path.at(-1) !== dst) fault("its path does not join its hosts");
    if (!path.slice(1, -1).every((name) => switches.has(name))) fault("its path passes through a host");
    owe(src, dst, -bytes);
    for (let hop = 1; hop < path.length; hop++) {
      const name = `${path[hop - 1]} > ${path[hop]}`;
      if (directions.has(name)) directions.get(name).changes.push([start, 1], [start + slots, -1]);
      else fault(`there is no link ${name}`);
    }
  });
  for (const [pair, bytes] of owed) {
    if (bytes !== 0) faults.push(`${pair}: ${Math.abs(bytes)} bytes too ${bytes > 0 ? "few" : "many"}`);
  }

  for (const [name, { cables, changes }] of directions) {
    let users = 0;
    for (const [slot, change] of changes.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
      users += change;
      if (users <= cables) continue;
      faults.push(`${name} is used ${users} times in slot ${slot}`);
      break;
    }
  }
  return faults;
}

export function slotsUsed(rows) {
  return rows.reduce((end, row) => Math.max(end, row.start_slot + row.slots), 0);
}

/** For a star or leaf-spine whose hosts have one cable: the most units of a host, or of a leaf over its uplinks. */
export function twoTierBound({ nodes, links }, messages, unitBytes) {
  const leafOf = new Map();
  const uplinks = new Map();
  const add = (counts, key, count) => counts.set(key, (counts.get(key) ?? 0) + count);
  for (const link of links) {
    const [a, b] = [nodes[link.a], nodes[link.b]];
    if (a.isSwitch && b.isSwitch) for (const { name } of [a, b]) add(uplinks, name, 1);
    else if (a.isSwitch) leafOf.set(b.name, a.name);
    else leafOf.set(a.name, b.name);
  }
  const [sent, received] = [new Map(), new Map()];
  for (const { src, dst, bytes } of messages) {
    const units = Math.ceil(bytes / unitBytes);
    add(sent, src, units);
    add(received, dst, units);
    if (leafOf.get(src) === leafOf.get(dst)) continue;
    add(sent, leafOf.get(src), units);
    add(received, leafOf.get(dst), units);
  }
  const slots = ([name, units]) => Math.ceil(units / (uplinks.get(name) ?? 1));
  return [...sent, ...received].reduce((most, load) => Math.max(most, slots(load)), 0);
}
