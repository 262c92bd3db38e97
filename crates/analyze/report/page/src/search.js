// What a table's search box matches.

/** @type {(glob: string) => string} */
function globSource(glob) {
  return glob.replace(/\*+|\[!?[^\]]+\]|\{[^{}]*\}|[^\w]/g, (part) => {
    if (part.startsWith("*")) return ".*";
    if (part === "?") return ".";
    if (part.length === 1) return `\\${part}`;
    const inside = part.slice(1, -1);
    return part.startsWith("[") ? `[${inside.replace(/^!/, "^").replaceAll("\\", "\\\\")}]` : `(?:${inside.split(",").map(globSource).join("|")})`;
  });
}

/** @param {string} word */
function globOf(word) {
  try {
    return /[*?[{]/.test(word) ? new RegExp(`(?:^|[/\\s])${globSource(word)}(?:$|[/\\s])`) : null;
  } catch {
    // A class such as [z-a] is only text.
    return null;
  }
}

/**
 * Every word must be found, in any case: as it is, or as a glob for whole parts of a path.
 * @param {string} query
 * @returns {(searched: string) => boolean}
 */
export function matcher(query) {
  const words = query.toLowerCase().split(/\s+/).map((word) => ({ word, glob: globOf(word) }));
  return (searched) => {
    const lower = searched.toLowerCase();
    return words.every(({ word, glob }) => lower.includes(word) || glob?.test(lower));
  };
}
