/** Whether a directed graph on the numbers below `count` has a cycle: what cannot be peeled from its sources does. */
export function hasCycle(count: number, eachSuccessor: (of: number, visit: (next: number) => void) => void): boolean {
  const waiting = new Int32Array(count);
  const wait = (next: number) => waiting[next]++;
  for (let vertex = 0; vertex < count; vertex++) eachSuccessor(vertex, wait);
  const peeled = [...waiting.keys()].filter((vertex) => waiting[vertex] === 0);
  const release = (next: number) => --waiting[next] === 0 && peeled.push(next);
  for (const vertex of peeled) eachSuccessor(vertex, release);
  return peeled.length < count;
}
