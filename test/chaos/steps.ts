/** The steps between the board and git that a task goes through. Each is the moments that lead up to it, in order. */
export const steps: Record<string, string[]> = {
  claimed: ["before git * in worker-*"],
  "half reset": ["before git * read-tree --reset * in worker-*"],
  reset: ["after git * read-tree --reset * in worker-*"],
  "half a snapshot": ["after git * update-index * in worker-*"],
  "a snapshot with no ref": ["before git * update-ref */work/task/*"],
  "a snapshot that the board has not heard of": ["after git * update-ref */work/task/*"],
  "about to submit": ["after git * diff-tree * -G*"],
  "about to merge": ["after git * diff-tree * -G*", "before git * commit-tree *"],
  merged: ["after git * diff-tree * -G*", "after git * commit-tree *"],
  "the check's workspace half reset": ["after git * read-tree --reset * in *check*"],
  checked: ["before git * update-ref */offered *"],
  offered: ["after git * update-ref */offered *"],
  intended: ["before git * update-ref */tip *"],
  "the tip moved": ["after git * update-ref */tip *"],
  "about to publish": ["before git * update-ref * refs/heads/teamwright/t *"],
  published: ["after git * update-ref * refs/heads/teamwright/t *"],
  completed: ["before git * update-ref *delete */work/task/*"],
};

/** Traps that let all but the last of these moments pass. */
export function strikeAt(moments: string[], action: string) {
  return moments.map((moment, n): [string, string] => [moment, n === moments.length - 1 ? action : ":"]);
}
