/** Where share `index` of `count` begins, when `bytes` are split as evenly as whole bytes allow. */
export function edgeOf(bytes: number, count: number, index: number): number {
  return index * Math.floor(bytes / count) + Math.min(index, bytes % count);
}

/** The size of that share. */
export function shareBytes(bytes: number, count: number, index: number): number {
  return Math.floor(bytes / count) + (index < bytes % count ? 1 : 0);
}
